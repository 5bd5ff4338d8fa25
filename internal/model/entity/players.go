package entity

import (
	"slices"
	"strings"
	"time"
)

// MaxLogoutDelay bounds how long a game keeps a player in the world who has asked to log out.
const MaxLogoutDelay = time.Minute

// SceneOf returns the scene that a room of that id would be of, or "" if there is none.
// A normal room is named after its scene, and a clone's id adds a dash and random letters.
func (r *Rules) SceneOf(room string) string {
	if slices.Contains(r.Scenes, room) {
		return room
	}
	dash := strings.LastIndexByte(room, '-')
	if dash >= 0 && slices.Contains(r.Scenes, room[:dash]) {
		return room[:dash]
	}
	return ""
}
