package bus

import (
	"strconv"

	"github.com/areamesh/areamesh/internal/model/feed"
)

// Subjects names a world's subjects. Its value is the world's name.
// Every argument is an id or a name that the world file's rules allow, never a player's text.
type Subjects string

func (s Subjects) join(rest string) string { return string(s) + ".v1." + rest }

// Input carries schemas.InputBatch.
func (s Subjects) Input(area string) string { return s.join("input." + area) }

// Feed carries schemas.Frame.
func (s Subjects) Feed(room string, cell feed.Cell) string {
	if cell == feed.Everywhere {
		return s.join("feed." + room + ".all")
	}
	return s.join("feed." + room + "." + strconv.Itoa(int(cell.X)) + "." + strconv.Itoa(int(cell.Z)))
}

// WholeFeed matches every cell of a room.
func (s Subjects) WholeFeed(room string) string { return s.join("feed." + room + ".>") }

// Beacon carries schemas.Beacon.
func (s Subjects) Beacon(room string) string { return s.join("beacon." + room) }

// Keyframe carries schemas.KeyframeRequest.
func (s Subjects) Keyframe(room string) string { return s.join("keyframe." + room) }

// Event carries the message of schemas/events.proto for that kind.
func (s Subjects) Event(kind string) string { return s.join("event." + kind) }

// WorldEvent carries schemas.GameEvent for every player.
func (s Subjects) WorldEvent() string { return s.Event("game") }

// Console takes an operator's request. docs/subjects.md lists the names.
func (s Subjects) Console(name string) string { return s.join("console." + name) }

// AreaConsole takes schemas.AreaQuery.
func (s Subjects) AreaConsole(id string) string { return s.Console("area." + id) }

// BackendCommand takes schemas.CommandRequest and answers schemas.CommandAnswer.
func (s Subjects) BackendCommand() string { return s.join("backend.command") }

// BackendOutbox takes schemas.OutboxRequest and answers schemas.OutboxPage.
func (s Subjects) BackendOutbox() string { return s.join("backend.outbox") }

// The subjects below are private to the services.

// Area takes pb.HolderCall.
func (s Subjects) Area(id string) string { return s.join("svc.area." + id) }

// Vault takes pb.HolderCall.
func (s Subjects) Vault() string { return s.join("svc.vault") }

// Lookup takes pb.Lookup and answers pb.LookupResult.
func (s Subjects) Lookup() string { return s.join("svc.lookup") }

// Migrate takes pb.Migration.
func (s Subjects) Migrate() string { return s.join("svc.router.migrate") }

// Hold carries a durationpb.Duration for which every router starts no migration.
func (s Subjects) Hold() string { return s.join("svc.router.hold") }

// Join takes pb.Presence.
func (s Subjects) Join() string { return s.join("svc.session.join") }

// Leave takes pb.Presence.
func (s Subjects) Leave() string { return s.join("svc.session.leave") }

// Token takes pb.TokenRequest and answers pb.Token.
func (s Subjects) Token(gateway string) string { return s.join("svc.token." + gateway) }

// Queue carries pb.QueueNews to every copy of session.
func (s Subjects) Queue() string { return s.join("svc.queue") }

// Kick carries pb.Kick.
func (s Subjects) Kick() string { return s.join("svc.gateways.kick") }

// GatewayPlan carries pb.GatewayPlan.
func (s Subjects) GatewayPlan() string { return s.join("svc.gateways.plan") }

// GatewayCensus carries pb.GatewayCensus.
func (s Subjects) GatewayCensus() string { return s.join("svc.gateways.census") }

// Position takes pb.PositionQuery and answers pb.PositionAnswer.
func (s Subjects) Position(host string) string { return s.join("svc.position." + host) }

// AreaBeacon carries the schemas.Beacon of an area whose entities are all in or near its box.
func (s Subjects) AreaBeacon(area string) string { return s.join("svc.beacon.area." + area) }

// WideBeacon carries the schemas.Beacon of any other area of a room.
func (s Subjects) WideBeacon(room string) string { return s.join("svc.beacon.room." + room) }

// BlockKeyframe carries a schemas.KeyframeRequest for cells of one block, which is named by its first cell.
func (s Subjects) BlockKeyframe(room string, block feed.Cell) string {
	return s.join("svc.keyframe." + room + "." + strconv.Itoa(int(block.X)) + "." + strconv.Itoa(int(block.Z)))
}

// Updates carries pb.PlayerUpdates.
func (s Subjects) Updates(gateway string) string { return s.join("svc.gateway." + gateway) }

// Moves carries pb.MoveNews from one gateway to another.
func (s Subjects) Moves(gateway string) string { return s.join("svc.moves." + gateway) }

// Watch carries pb.WatchRequest.
func (s Subjects) Watch(shard string) string { return s.join("svc.watch." + shard) }

// Watched carries pb.WatchNews.
func (s Subjects) Watched(gateway string) string { return s.join("svc.watched." + gateway) }

// Manifest answers schemas.Manifest.
func (s Subjects) Manifest(digest uint64) string {
	return s.join("svc.manifest." + strconv.FormatUint(digest, 16))
}

// OutboxNames is answered by some host, with a structpb.ListValue of the names of its game's outboxes.
func (s Subjects) OutboxNames() string { return s.join("svc.outboxes") }

// Ping answers pb.Heartbeat.
func (s Subjects) Ping(process string) string { return s.join("svc.ping." + process) }

// Loads takes pb.LoadRequest and answers pb.LoadPage.
func (s Subjects) Loads(host string) string { return s.join("svc.loads." + host) }

// Clock answers pb.Time.
func (s Subjects) Clock() string { return s.join("svc.clock") }

// Mail carries pb.Mail to one area, or with "" to every host.
func (s Subjects) Mail(area string) string {
	if area == "" {
		return s.join("svc.mail")
	}
	return s.join("svc.mail." + area)
}

// Search takes pb.Search and answers pb.SearchResult.
func (s Subjects) Search() string { return s.join("svc.search") }

// Report takes pb.Search and answers pb.HostReport.
func (s Subjects) Report(host string) string { return s.join("svc.report." + host) }

// Traces takes pb.TraceQuery and answers pb.TraceAnswer.
func (s Subjects) Traces(host string) string { return s.join("svc.traces." + host) }

// Journey takes pb.JourneyCall.
func (s Subjects) Journey() string { return s.join("svc.rooms.journey") }

// OpenRoom takes pb.OpenCall and answers pb.Holder.
func (s Subjects) OpenRoom() string { return s.join("svc.rooms.open") }

// OpenRooms takes schemas.Request_RoomList and answers schemas.RoomList.
func (s Subjects) OpenRooms() string { return s.join("svc.rooms.list") }

// Drain asks a host to hand its areas over.
func (s Subjects) Drain(host string) string { return s.join("svc.drain." + host) }

// Alarm is answered, with a refusal that gives the reason, by each process that has a storage alarm.
// It lies among the pings, where no process id can take its place, since every id holds a dash.
func (s Subjects) Alarm() string { return s.Ping("alarm") }

// TapeLease carries pb.TapeLease to every host.
func (s Subjects) TapeLease() string { return s.join("tape.lease") }

// Tape carries pb.TapePiece to one recorder.
func (s Subjects) Tape(recorder string) string { return s.join("tape.to." + recorder) }
