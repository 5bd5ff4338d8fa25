// Package untyped is what the world file and scripts have in common. Where a game in Go holds typed handles, they
// name types and traits by text and give values as JSON, so each name and each value must be checked.
package untyped

import (
	"fmt"
	"time"

	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/pkg/game"
)

// GameOf returns the game that declares into rules.
func GameOf(rules *entity.Rules) *game.Game { return (*game.Game)(entity.GameOf(rules)) }

// ContextOf returns the context that a hook in Go would be given.
func ContextOf(turn *entity.Turn) *game.Context { return (*game.Context)(turn) }

// TurnOf is the inverse of ContextOf.
func TurnOf(c *game.Context) *entity.Turn { return (*entity.Turn)(c) }

// Seconds converts the unit of time that files and scripts use.
func Seconds(s float64) time.Duration { return time.Duration(s * float64(time.Second)) }

// Declare runs declarations of package game. It turns the panic of a mistaken one into an error about a key.
func Declare(key string, declare func()) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%s: %v", key, cause)
		}
	}()
	declare()
	return nil
}
