package entity

import (
	"crypto/sha256"
	"math/big"
	"strconv"

	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/model/worldfile"
)

// The calls that the engine makes for a hook. No game can declare a name that starts with @.
const (
	// OpenRoomCall goes to a room, and opens it.
	OpenRoomCall = "@open_room"
	// SummonCall starts a player on a journey.
	SummonCall = "@summon"
)

// roomSuffixLength holds 89 bits, and keeps the id of a room of any scene within 64 bytes.
const roomSuffixLength = 15

// KeptRoomID returns the id of a scene's room for a key. Players choose keys, so the hash is a cryptographic one.
func KeptRoomID(scene, key string) string {
	digest := sha256.Sum256([]byte(scene + "/" + key))
	letters := new(big.Int).SetBytes(digest[:]).Text(62)
	return scene + "-" + letters[len(letters)-roomSuffixLength:]
}

// NewRoomID returns the id of the room that a hook opens with a new scene entity. No key gives the same, since keys are UTF-8.
func NewRoomID(scene string, sceneEntity uint64) string {
	return KeptRoomID(scene, "\xff"+strconv.FormatUint(sceneEntity, 10))
}

// RoomKey returns the key of the room that somebody asks for, or "" if the scene is not kept.
// key is the one that they gave, and player is whom the room is for, if anybody.
func RoomKey(scene *worldfile.Scene, key, player string) (string, error) {
	switch {
	case !scene.Kept && key != "":
		return "", refusal.New(refusal.Invalid, "the rooms of %s are not kept, so they have no key", scene.Name)
	case !scene.Kept:
		return "", nil
	case scene.Kind == worldfile.MultiClone:
		return key, CheckKey("room of "+scene.Name, key)
	case player == "" && !worldfile.ValidName(key):
		return "", refusal.New(refusal.Invalid, "the key of a room of %s is its player's id", scene.Name)
	case player == "":
		return key, nil
	case key != "" && key != player:
		return "", refusal.New(refusal.RoomPrivate, "a room of %s is for the player whose id is its key", scene.Name)
	}
	return player, nil
}
