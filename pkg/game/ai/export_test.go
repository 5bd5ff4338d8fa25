package ai

import "github.com/areamesh/areamesh/pkg/game"

// AskedAt returns when an entity last asked for a way to its target.
func (m *Mind) AskedAt(of game.Readable) int64 { return recall(m.askedAt, of) }
