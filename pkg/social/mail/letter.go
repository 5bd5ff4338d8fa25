package mail

import (
	"encoding/json"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/pkg/social"
)

// Kind says where a letter comes from.
type Kind string

// The kinds of letters.
const (
	FromPlayer Kind = "player"
	FromGame   Kind = "game"
	// Returned is a player's own letter, which has come back with its goods.
	Returned Kind = "returned"
	// Orphan holds the goods of a letter whose sender has been erased.
	Orphan Kind = "orphan"
)

// Header is what a list shows of a letter.
type Header struct {
	ID   string `json:"id"`
	Kind Kind   `json:"kind"`
	// From is the sender's name at the time, and Player their id.
	From   string `json:"from,omitempty"`
	Player string `json:"player,omitempty"`
	// Sent and Expires are in Unix milliseconds. Goods that have nowhere to go back to keep a letter from expiring.
	Sent     int64 `json:"sent"`
	Expires  int64 `json:"expires,omitempty"`
	Read     bool  `json:"read"`
	HasGoods bool  `json:"hasGoods"`
}

// Letter is the answer to mail_read.
type Letter[G any] struct {
	Header
	Text  string `json:"text"`
	Goods *G     `json:"goods,omitempty"`
}

// stored is a letter with what only the servers know of it.
type stored[G any] struct {
	Letter[G]
	// Origin is the key of the sender's box for a letter of the kind FromPlayer, and that of its queue for one FromGame.
	Origin string `json:"origin,omitempty"`
	// Quota is a short hash of the sender's account. It stays on an orphan, or deleting characters would be a way to fill a box.
	Quota uint32 `json:"quota,omitempty"`
}

// cleanText keeps line breaks.
func cleanText(typed string) (string, error) {
	var lines []string
	for line := range strings.Lines(typed) {
		lines = append(lines, game.CleanText(line))
	}
	text := strings.Trim(strings.Join(lines, "\n"), "\n")
	if utf8.RuneCountInString(text) > MaxText {
		return "", game.Refuse("invalid", "a letter's text has at most %d characters", MaxText)
	}
	return text, nil
}

// compose takes a text that has been cleaned, and goods that have been checked.
func compose[G any](c *game.Context, kind Kind, from, text string, goods *G) (stored[G], error) {
	if text == "" && goods == nil {
		return stored[G]{}, game.Refuse("invalid", "a letter needs a text or goods")
	}
	var encoded strings.Builder
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode([]any{text, goods}); err != nil {
		return stored[G]{}, fmt.Errorf("a letter's goods: %w", err)
	}
	if encoded.Len() > MaxBytes {
		return stored[G]{}, game.Refuse("too_large", "a letter's text and goods have at most %d bytes", MaxBytes)
	}
	header := Header{ID: social.NewToken(c), Kind: kind, From: from, Sent: c.Now().UnixMilli(), HasGoods: goods != nil}
	return stored[G]{Letter: Letter[G]{Header: header, Text: text, Goods: goods}}, nil
}
