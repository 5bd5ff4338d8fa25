package mapedit

import (
	"context"

	"github.com/areamesh/areamesh/internal/control/balance"
	"github.com/areamesh/areamesh/internal/model/geo"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/storage/store"
)

// Stow takes a kept room's area off its host, if it is still at the epoch that the host ran it under.
// entities are all that its journal holds.
func (e *Editor) Stow(ctx context.Context, at *pb.Holder, epoch uint64, entities []uint64) error {
	_, err := e.edit(ctx, at.Room, areaEdit{area: at.Area, change: func(a *pb.MapArea) bool { return balance.Stow(a, epoch, entities) }})
	return err
}

// Reopen gives an area to a host, if it is stowed. With no host, the balancer places it.
func Reopen(ctx context.Context, areas store.Bucket, at *pb.Holder, host string) (revision uint64, err error) {
	return Edit(ctx, areas, at.Room, func(m *pb.RoomMap) bool { return balance.Reopen(geo.AreaByID(m, at.Area), host) })
}
