package watch

import (
	"strings"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/schemas"
)

// payloads gives the message of each subject, and of those below it.
var payloads = map[string]proto.Message{
	"input":    &schemas.InputBatch{},
	"feed":     &schemas.Frame{},
	"beacon":   &schemas.Beacon{},
	"keyframe": &schemas.KeyframeRequest{},

	"backend.command": &schemas.CommandRequest{},
	"backend.outbox":  &schemas.OutboxRequest{},

	"event.balance":    &schemas.BalanceEvent{},
	"event.cheat":      &schemas.CheatEvent{},
	"event.failover":   &schemas.FailoverEvent{},
	"event.game":       &schemas.GameEvent{},
	"event.migration":  &schemas.MigrationEvent{},
	"event.quarantine": &schemas.QuarantineEvent{},
	"event.room":       &schemas.RoomInfo{},
	"event.session":    &schemas.SessionEvent{},

	"console.account":          &schemas.AccountRequest{},
	"console.ban":              &schemas.AccountRequest{},
	"console.unban":            &schemas.AccountRequest{},
	"console.erase":            &schemas.AccountRequest{},
	"console.export":           &schemas.PlayerRequest{},
	"console.apply":            &schemas.WorldFile{},
	"console.area":             &schemas.AreaQuery{},
	"console.areas":            &schemas.Page{},
	"console.balance":          &emptypb.Empty{},
	"console.broadcast":        &schemas.Broadcast{},
	"console.clear_quarantine": &schemas.ClearQuarantine{},
	"console.close_room":       &schemas.CloseRoom{},
	"console.delete_room":      &schemas.DeleteRoom{},
	"console.create_room":      &schemas.CreateRoom{},
	"console.drain":            &schemas.DrainHost{},
	"console.hosts":            &emptypb.Empty{},
	"console.kick":             &schemas.PlayerRequest{},
	"console.locate":           &schemas.LocateRequest{},
	"console.merge":            &schemas.AreaCommand{},
	"console.migrate":          &schemas.AreaCommand{},
	"console.move":             &schemas.AreaCommand{},
	"console.pending":          &schemas.Page{},
	"console.player":           &schemas.PlayerRequest{},
	"console.players":          &schemas.Page{},
	"console.retry":            &schemas.AreaCommand{},
	"console.quarantines":      &emptypb.Empty{},
	"console.rooms":            &schemas.Page{},
	"console.rotate_keys":      &emptypb.Empty{},
	"console.split":            &schemas.AreaCommand{},
	"console.status":           &emptypb.Empty{},
	"console.transfer":         &schemas.TransferRequest{},
	"console.preview":          &schemas.WorldFile{},
	"console.try":              &schemas.WorldFile{},
	"console.upload":           &schemas.PartRequest{},

	"svc.area":           &pb.HolderCall{},
	"svc.clock":          &emptypb.Empty{},
	"svc.drain":          &emptypb.Empty{},
	"svc.gateway":        &pb.PlayerUpdates{},
	"svc.gateways.kick":  &pb.Kick{},
	"svc.loads":          &pb.LoadRequest{},
	"svc.lookup":         &pb.Lookup{},
	"svc.mail":           &pb.Mail{},
	"svc.manifest":       &emptypb.Empty{},
	"svc.outboxes":       &emptypb.Empty{},
	"svc.moves":          &pb.MoveNews{},
	"svc.ping":           &emptypb.Empty{},
	"svc.queue":          &pb.QueueNews{},
	"svc.report":         &pb.Search{},
	"svc.rooms.journey":  &pb.JourneyCall{},
	"svc.rooms.open":     &pb.OpenCall{},
	"svc.rooms.list":     &schemas.Request_RoomList{},
	"svc.router.hold":    &durationpb.Duration{},
	"svc.router.migrate": &pb.Migration{},
	"svc.search":         &pb.Search{},
	"svc.session.join":   &pb.Presence{},
	"svc.traces":         &pb.TraceQuery{},
	"svc.session.leave":  &pb.Presence{},
	"svc.token":          &pb.TokenRequest{},
	"svc.vault":          &pb.HolderCall{},
	"svc.watch":          &pb.WatchRequest{},
	"svc.watched":        &pb.WatchNews{},

	"svc.beacon":          &schemas.Beacon{},
	"svc.gateways.census": &pb.GatewayCensus{},
	"svc.gateways.plan":   &pb.GatewayPlan{},
	"svc.keyframe":        &schemas.KeyframeRequest{},
	"svc.position":        &pb.PositionQuery{},

	"journal": &pb.Entry{},
	"outbox":  &pb.Items{},
	// These only say that a key has changed.
	"store":      &emptypb.Empty{},
	"tape.lease": &pb.TapeLease{},
	"tape.to":    &pb.TapePiece{},
}

// payloadOf returns nil for a subject that is not known.
func payloadOf(subject string) proto.Message {
	// An area may be named keyed, but its subject ends there.
	if strings.HasPrefix(subject, "journal.keyed.") {
		return &pb.Entity{}
	}
	for payloads[subject] == nil {
		last := strings.LastIndexByte(subject, '.')
		if last < 0 {
			return nil
		}
		subject = subject[:last]
	}
	return payloads[subject]
}
