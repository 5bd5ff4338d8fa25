package router

import (
	"github.com/areamesh/areamesh/internal/control/migration"
	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/schemas"
)

// eventFor describes a decided migration to whoever watches the world.
func eventFor(request *pb.Migration, outcome migration.Outcome, err error) *schemas.MigrationEvent {
	event := &schemas.MigrationEvent{
		Id: outcome.Record.Id, Cause: request.Cause, Target: migration.HolderName(request.Target), Error: refusal.Code(err),
		FreezeMs: outcome.Freeze.Seconds() * 1000,
	}
	for _, source := range outcome.Record.Sources {
		event.Sources = append(event.Sources, migration.HolderName(source.Holder))
		if err != nil {
			event.Entities = append(event.Entities, source.Entities...)
			continue
		}
		// A source may release fewer than were asked for, and adds what is attached to them.
		for _, state := range source.Release.GetState() {
			event.Entities = append(event.Entities, entity.StoredID(state))
		}
	}
	return event
}
