package host

import (
	"context"

	"github.com/areamesh/areamesh/internal/model/geo"
	"github.com/areamesh/areamesh/internal/model/pb"
)

// sampledClients is how many of an area's players are looked at to tell which gateway has most.
const sampledClients = 32

// servePosition tells session where a player is, and where the others of the area are connected, so that it can choose a gateway.
// It wakes no area, and writes nothing.
func (h *Host) servePosition(ctx context.Context, query *pb.PositionQuery) (*pb.PositionAnswer, error) {
	answer := &pb.PositionAnswer{}
	err := h.onLoop(ctx, func() {
		for _, a := range h.rooms[query.Room] {
			if a.id == query.Area && a.stage == stageRunning {
				answer = h.position(a, query.Entity)
			}
		}
	})
	if err != nil {
		return nil, err
	}
	return answer, nil
}

func (h *Host) position(a *hostedArea, entity uint64) *pb.PositionAnswer {
	answer := &pb.PositionAnswer{}
	if e := a.Resident(entity); e != nil {
		answer.Position = geo.Vector(e.Motion.Position)
	}
	served := map[string]int{}
	for _, client := range a.Clients(0, sampledClients, h.Clock.Now()) {
		if client.Entity == entity || client.Dropped {
			continue
		}
		served[client.Gateway]++
		if served[client.Gateway] > served[answer.Gateway] {
			answer.Gateway = client.Gateway
		}
	}
	return answer
}
