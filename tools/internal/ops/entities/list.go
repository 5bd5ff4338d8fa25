package entities

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/storage/shelf"
	"github.com/areamesh/areamesh/internal/storage/store"
	"github.com/areamesh/areamesh/schemas"
)

// ErrBadCursor means that a cursor is not one that List has given.
var ErrBadCursor = errors.New("that is not the cursor of an earlier page")

// Page is a part of the list of a type's entities, which have no traits or records here.
type Page struct {
	// Entities is in order of key. The pages are in no order.
	Entities []Found
	// Next is empty on the last page.
	Next string
}

// cursor is how far a list has got. First come, by key, the entities that only a shard has. Then come
// the shelf's, by sequence. An entity moves only forwards in that order, so none is missed.
type cursor struct {
	key      string
	sequence uint64
}

func (c cursor) String() string {
	if c.sequence != 0 {
		return "s" + strconv.FormatUint(c.sequence, 10)
	}
	return "k" + base64.RawURLEncoding.EncodeToString([]byte(c.key))
}

func parseCursor(text string) (c cursor, err error) {
	if digits, onShelf := strings.CutPrefix(text, "s"); onShelf {
		c.sequence, err = strconv.ParseUint(digits, 10, 63)
	} else if text != "" {
		var key []byte
		key, err = base64.RawURLEncoding.DecodeString(text[1:])
		c.key = string(key)
	}
	if err != nil || text != "" && (c.String() != text || c.key != "" && entity.CheckKey("", c.key) != nil) {
		return c, ErrBadCursor
	}
	return c, nil
}

// lister makes one page.
type lister struct {
	Finder
	kind    string
	limit   int
	spread  *pb.Shards
	isKeyed bool
	// awake holds what the shards have, by key. An empty entity is there as nil.
	awake  map[string]*schemas.EntityInfo
	listed map[string]Found
	at     cursor
}

// List returns up to limit keyed entities of a type. One that exists from the first page to the last is on one
// of them at least. It may be on another too, if it was used in between.
func (f Finder) List(ctx context.Context, kind, after string, limit int) (page Page, err error) {
	l := &lister{Finder: f, kind: kind, limit: limit, awake: map[string]*schemas.EntityInfo{}, listed: map[string]Found{}}
	l.at, err = parseCursor(after)
	if err != nil {
		return page, err
	}
	for _, step := range []func(context.Context) error{l.askShards, l.addUnstored, l.addStored} {
		if err := step(ctx); err != nil {
			return page, err
		}
	}
	if len(l.listed) == 0 && after == "" && !l.isKeyed {
		return page, fmt.Errorf("%w %q", ErrNotKeyed, kind)
	}
	for _, key := range slices.Sorted(maps.Keys(l.listed)) {
		page.Entities = append(page.Entities, l.listed[key])
	}
	if l.isFull() {
		page.Next = l.at.String()
	}
	return page, nil
}

func (l *lister) isFull() bool { return len(l.listed) >= l.limit }

func (l *lister) add(info *schemas.EntityInfo, state State) {
	shard := entity.ShardOf(l.spread, &pb.Address{Type: info.Type, Key: info.Key})
	l.listed[info.Key] = Found{info, state, shard.Area}
}

func (l *lister) askShards(ctx context.Context) (err error) {
	l.spread, err = l.shards(ctx)
	for number := 0; err == nil && number < int(l.spread.Count); number++ {
		err = l.askShard(ctx, entity.ShardID(number))
	}
	return err
}

func (l *lister) askShard(ctx context.Context, shard string) error {
	query := &schemas.KeyedQuery{Type: l.kind}
	for {
		answer, err := l.Console.AskShard(ctx, shard, query)
		if err != nil {
			return err
		}
		l.isKeyed = l.isKeyed || answer.TypeIsKeyed
		for _, info := range answer.Entities {
			l.awake[info.Key] = info
		}
		for _, key := range answer.EmptyKeys {
			l.awake[key] = nil
		}
		if answer.Next <= query.After {
			return nil
		}
		query.After = answer.Next
	}
}

// addUnstored lists the entities that have yet to rest for the first time.
func (l *lister) addUnstored(ctx context.Context) error {
	if l.at.sequence != 0 {
		return nil
	}
	for _, key := range slices.Sorted(maps.Keys(l.awake)) {
		if l.awake[key] == nil || key <= l.at.key || l.isFull() {
			continue
		}
		stored, err := l.stored(ctx, &pb.Address{Type: l.kind, Key: key})
		if err != nil {
			return err
		}
		if stored == nil {
			l.add(l.awake[key], Awake)
		}
		l.at.key = key
	}
	return nil
}

func (l *lister) addStored(ctx context.Context) error {
	if l.isFull() {
		return nil
	}
	for place, err := range l.places(ctx, shelf.TypeName(l.kind), l.at.sequence) {
		if err != nil {
			return err
		}
		e, err := decode(place)
		if err != nil {
			return err
		}
		l.at.sequence = place.Sequence
		if e == nil {
			continue
		}
		if info, isAwake := l.awake[e.Keyed.GetKey()]; !isAwake {
			l.add(e.Summary(), Resting)
		} else if info != nil {
			l.add(info, Awake)
		}
		if l.isFull() {
			break
		}
	}
	return nil
}

// places yields those of a group, or all, that lie above a sequence. An error ends it.
func (f Finder) places(ctx context.Context, group string, after uint64) iter.Seq2[store.Place, error] {
	return func(yield func(store.Place, error) bool) {
		for {
			page, err := f.Store.Shelf.Page(ctx, group, after)
			if err != nil {
				yield(store.Place{}, err)
			}
			if err != nil || len(page) == 0 {
				return
			}
			for _, place := range page {
				if !yield(place, nil) {
					return
				}
				after = place.Sequence
			}
		}
	}
}
