package console

import (
	"context"

	"github.com/areamesh/areamesh/internal/model/worldfile"
	"github.com/areamesh/areamesh/internal/process/bus"
	"github.com/areamesh/areamesh/schemas"
)

// ApplyOptions are the fields of schemas.WorldFile that have the same names.
type ApplyOptions struct{ Force, AsStart bool }

// Apply puts a world file in force, and reports whether it differs from the one that was.
func (c Client) Apply(ctx context.Context, file *worldfile.World) (changed bool, err error) {
	applied, err := c.ApplyWith(ctx, file, ApplyOptions{})
	return applied.GetChanged(), err
}

// ApplyWith puts a world file in force, and says what that does to the world's entities.
func (c Client) ApplyWith(ctx context.Context, file *worldfile.World, options ApplyOptions) (*schemas.Applied, error) {
	return c.offer(ctx, "apply", file, options)
}

// Preview says what applying a world file would do, and changes nothing.
func (c Client) Preview(ctx context.Context, file *worldfile.World) (*schemas.Applied, error) {
	return c.offer(ctx, "preview", file, ApplyOptions{})
}

func (c Client) offer(ctx context.Context, name string, file *worldfile.World, options ApplyOptions) (*schemas.Applied, error) {
	offer, withdraw, err := bus.OfferFile(ctx, c.bus(), bus.Subjects(c.World), file)
	if err != nil {
		return nil, err
	}
	defer withdraw()
	offer.Force = options.Force
	offer.AsStart = options.AsStart
	answer := &schemas.Applied{}
	return answer, c.callWithin(ctx, bus.ApplyTimeout+timeout, "scene-room", name, offer, answer)
}
