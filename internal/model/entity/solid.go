package entity

import "github.com/areamesh/areamesh/pkg/motion"

// IsOpen reports whether a hook has opened the entity. That matters only while its type is solid.
func (e *Entity) IsOpen() bool { return e.Motion.Stance&motion.Open != 0 }

// Blocks reports whether the entity, which is of that type, is in anybody's way.
func (e *Entity) Blocks(kind *Type) bool { return kind.Solid && !e.IsOpen() && !e.Hidden() }
