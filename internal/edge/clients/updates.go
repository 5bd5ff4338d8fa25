package clients

import (
	"unique"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/model/motioncodec"
	"github.com/areamesh/areamesh/internal/model/packedpb"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/pkg/motion"
)

// updateSource is what the updates of one message from an area share.
type updateSource struct {
	area                  areaID
	room                  string
	epoch, tick, manifest uint64
	// relayed is set if they come through the gateway that the player is moving from.
	relayed bool
}

// playerUpdate is what an area says of one player for one snapshot.
type playerUpdate struct {
	*updateSource
	generation, entity, lastInput uint64
	queuedInputs                  uint32
	position                      motion.Vec
	// motion is the player's exact state, encoded.
	motion []byte
}

func (u *playerUpdate) route() route { return route{u.area, u.generation, u.epoch} }

func (r route) leadsTo(source *updateSource) bool {
	return r.area == source.area && r.epoch == source.epoch
}

// receiveUpdates passes an area's notices on, and keeps its players' updates for the next round of snapshots.
func (h *Hub) receiveUpdates(data []byte) {
	u := h.updates.decode(data)
	if u == nil {
		return
	}
	r := h.rooms.byID[u.Room]
	if r != nil && !r.acceptEpoch(u.Area, u.Epoch) {
		return
	}
	source := &updateSource{area: unique.Make(u.Area), room: u.Room, epoch: u.Epoch, tick: u.Tick, manifest: u.ManifestDigest, relayed: u.Relayed}
	// Notices go first, so that they ride with this snapshot.
	for _, n := range u.Notices {
		// A refusal that was not saved is true only if the request has gone to no later owner.
		if c := h.bySession[n.Session]; c != nil && (!n.AtOnce || c.location.route.leadsTo(source)) {
			h.receiveNotice(c, u.Room, n)
		}
	}
	round := &h.round
	motions, earlier := u.Motions, len(round.updates)
	for i := range min(len(u.Entities), len(u.Sessions), len(u.Generations), len(u.LastInputs), len(u.QueuedInputs)) {
		var state motion.State
		rest, err := motioncodec.Read(motions, &state)
		if err != nil {
			break
		}
		round.updates = append(round.updates, playerUpdate{
			updateSource: source, generation: u.Generations[i], entity: u.Entities[i], lastInput: u.LastInputs[i],
			queuedInputs: u.QueuedInputs[i], position: state.Position, motion: motions[:len(motions)-len(rest)],
		})
		motions = rest
	}
	if r != nil && r.severalHosts && len(round.updates) > earlier {
		round.severalHosts = true
	}
	// In a loop of their own, the cache misses of these look-ups overlap.
	for _, session := range u.Sessions[:len(round.updates)-earlier] {
		round.conns = append(round.conns, h.bySession[session])
	}
}

var (
	updatesEntities     = packedpb.Number(&pb.PlayerUpdates{}, "entities")
	updatesSessions     = packedpb.Number(&pb.PlayerUpdates{}, "sessions")
	updatesGenerations  = packedpb.Number(&pb.PlayerUpdates{}, "generations")
	updatesLastInputs   = packedpb.Number(&pb.PlayerUpdates{}, "last_inputs")
	updatesQueuedInputs = packedpb.Number(&pb.PlayerUpdates{}, "queued_inputs")
	updatesMotions      = packedpb.Number(&pb.PlayerUpdates{}, "motions")
)

// updateDecoder reads areas' messages into memory that it reuses.
type updateDecoder struct {
	updates pb.PlayerUpdates
	rest    []byte
}

// decode returns a message that is valid until the next call, or nil if data is not one. Its Motions are part of data.
func (d *updateDecoder) decode(data []byte) *pb.PlayerUpdates {
	u := &d.updates
	*u = pb.PlayerUpdates{
		Entities: u.Entities[:0], Sessions: u.Sessions[:0], Generations: u.Generations[:0],
		LastInputs: u.LastInputs[:0], QueuedInputs: u.QueuedInputs[:0],
	}
	d.rest = packedpb.Peel(d.rest[:0], data, func(field protowire.Number, value []byte) bool {
		switch field {
		case updatesEntities:
			return packedpb.Fixed64s(&u.Entities, value)
		case updatesSessions:
			return packedpb.Varints(&u.Sessions, value)
		case updatesGenerations:
			return packedpb.Varints(&u.Generations, value)
		case updatesLastInputs:
			return packedpb.Varints(&u.LastInputs, value)
		case updatesQueuedInputs:
			return packedpb.Varints(&u.QueuedInputs, value)
		case updatesMotions:
			u.Motions = value
			return true
		}
		return false
	})
	if (proto.UnmarshalOptions{Merge: true}).Unmarshal(d.rest, u) != nil {
		return nil
	}
	return u
}
