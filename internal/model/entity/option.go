package entity

// Option gives an entity that is being made something from the start. Games know it as game.SpawnOption.
type Option struct{ apply func(*Entity) error }

// NewOption returns the option that a function carries out.
func NewOption(apply func(*Entity) error) Option { return Option{apply} }

// Apply carries the option out.
func (o Option) Apply(e *Entity) error { return o.apply(e) }
