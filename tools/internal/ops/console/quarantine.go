package console

import (
	"context"

	"github.com/areamesh/areamesh/schemas"
)

// Quarantines lists the game's functions that have hung, oldest first.
func (c Client) Quarantines(ctx context.Context) ([]*schemas.Quarantine, error) {
	list, err := askBalancer(ctx, c, "quarantines", nil, &schemas.QuarantineList{})
	return list.Quarantines, err
}

// ClearQuarantine ends the quarantine with an id, or with 0 all of them, and returns what it has ended.
func (c Client) ClearQuarantine(ctx context.Context, id uint64) ([]*schemas.Quarantine, error) {
	list, err := askBalancer(ctx, c, "clear_quarantine", &schemas.ClearQuarantine{Id: id, All: id == 0}, &schemas.QuarantineList{})
	return list.Quarantines, err
}
