package vault

import (
	"context"

	"github.com/areamesh/areamesh/internal/model/pb"
)

// Rename changes the name in a character's record. Its entity is renamed by the area that it next joins.
func (v Vault) Rename(ctx context.Context, player, name string) error {
	return v.update(ctx, player, func(c *pb.Character) error {
		c.Name = name
		return nil
	})
}
