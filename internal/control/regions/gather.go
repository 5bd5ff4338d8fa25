package regions

import (
	"cmp"
	"maps"
	"slices"

	"github.com/areamesh/areamesh/internal/model/pb"
)

// maxGatherings bounds a plan. A room leaves the list once it is on one gateway, and the next takes its place.
const maxGatherings = 128

// roomPart is one gateway's players of a room.
type roomPart struct {
	gateway string
	*pb.RoomCensus
}

func playersOf(parts []roomPart) (players float64) {
	for _, part := range parts {
		players += float64(part.Players)
	}
	return players
}

// gatherings chooses a gateway for each small room whose players see each other from several. A choice stands until the room is whole.
func (r *round) gatherings(plan *pb.GatewayPlan, before map[string]string) map[string]string {
	clients := map[string]float64{}
	for id, l := range r.loads {
		clients[id] = l.clients
	}
	var begun, others []string
	for _, room := range slices.Sorted(maps.Keys(r.parts)) {
		parts := r.parts[room]
		switch {
		case Divides(plan, room):
		case r.loads[before[room]] != nil:
			begun = append(begun, room)
		case len(parts) > 1 && slices.ContainsFunc(parts, func(part roomPart) bool { return part.Shared }):
			others = append(others, room)
		}
	}
	chosen := map[string]string{}
	for i, room := range slices.Concat(begun, others) {
		if len(chosen) == maxGatherings {
			break
		}
		gateway := before[room]
		if i >= len(begun) {
			gateway = r.gatewayFor(r.parts[room], clients)
		}
		for _, part := range r.parts[room] {
			if part.gateway != gateway && part.Movable > 0 {
				chosen[room] = gateway
				clients[part.gateway] -= float64(part.Movable)
				clients[gateway] += float64(part.Movable)
			}
		}
	}
	return chosen
}

// gatewayFor returns the gateway that has most of a room's players, and above all those who cannot be moved.
// If the room would crowd that one, and would not crowd the one with most space, it returns the latter.
func (r *round) gatewayFor(parts []roomPart, clients map[string]float64) string {
	space := func(gateway string) float64 { return r.loads[gateway].target - clients[gateway] }
	most := slices.MaxFunc(parts, func(a, b roomPart) int {
		return cmp.Or(cmp.Compare(a.Players-a.Movable, b.Players-b.Movable), cmp.Compare(a.Players, b.Players), cmp.Compare(space(a.gateway), space(b.gateway)))
	})
	emptiest := slices.MaxFunc(r.ids, func(a, b string) int { return cmp.Compare(space(a), space(b)) })
	players := playersOf(parts)
	crowds := r.isCrowded(most.gateway, clients[most.gateway]+players-float64(most.Players))
	if crowds && most.Players == most.Movable && !r.isCrowded(emptiest, clients[emptiest]+players) {
		return emptiest
	}
	return most.gateway
}
