package audit

import (
	"errors"
	"strings"

	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/storage/shelf"
	"github.com/areamesh/areamesh/internal/storage/store"
)

// Shelf is what an audit needs to know of each place on the shelf. It keeps no entity, so its size does not
// depend on theirs. It implements cut.Shelf, and the zero value is empty.
type Shelf struct{ places map[string]place }

type place struct {
	sequence uint64
	// id is 0 unless the place holds an entity.
	id       uint64
	contents contents
}

type contents uint8

const (
	blank contents = iota
	ownEntity
	// anotherEntity is one whose address is not the place's.
	anotherEntity
	unreadable
)

// Note fails only on what a later release has stored.
func (s *Shelf) Note(name string, m store.Message) error {
	if m.Sequence <= s.places[name].sequence {
		return nil
	}
	encoded, err := shelf.Unwrap(m.Data)
	if errors.Is(err, store.ErrNewerFormat) {
		return err
	}
	found := place{sequence: m.Sequence}
	if err != nil {
		found.contents = unreadable
	} else if encoded != nil {
		found.id, found.contents = identify(name, encoded)
	}
	if s.places == nil {
		s.places = map[string]place{}
	}
	// The name may be part of a longer text, which would be kept with it.
	s.places[strings.Clone(name)] = found
	return nil
}

func identify(name string, encoded []byte) (id uint64, _ contents) {
	e, err := entity.Decode(encoded)
	switch {
	case err != nil:
		return 0, unreadable
	case e.Keyed == nil || shelf.Name(e.Address()) != name:
		return e.ID, anotherEntity
	}
	return e.ID, ownEntity
}

// Forget empties it.
func (s *Shelf) Forget() { s.places = nil }

// Sequence returns the highest that has been noted for a place.
func (s *Shelf) Sequence(name string) uint64 { return s.places[name].sequence }
