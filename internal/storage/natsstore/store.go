// Package natsstore keeps a world's durable state in JetStream, behind the interfaces of package store.
package natsstore

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/areamesh/areamesh/internal/storage/store"
)

// Store is a world's streams.
type Store struct {
	store.Store

	clock *stream // the one whose leader tells the time
	specs []streamSpec

	lowestFormat, highestFormat int
	// lacking is nil if every stream has its settings.
	lacking error
}

// Open binds to a world's streams, or gives ErrNotProvisioned.
func Open(ctx context.Context, nc *nats.Conn, world string) (*Store, error) {
	s, err := layout(nc, world)
	if err != nil {
		return nil, err
	}
	if err := s.bind(ctx); err != nil {
		return nil, fmt.Errorf("world %q: %w", world, err)
	}
	return s, nil
}

// bind checks that every stream is there, and notes their formats.
func (s *Store) bind(ctx context.Context) error {
	found, err := s.survey(ctx)
	if err != nil {
		return err
	}
	if len(found.missing) > 0 {
		return fmt.Errorf("%w: NATS has no stream %s", store.ErrNotProvisioned, found.missing[0].name)
	}
	s.lacking = found.lacking
	s.lowestFormat = slices.Min(found.formats)
	s.highestFormat = slices.Max(found.formats)
	return nil
}

// surveyResult is what NATS has of a world.
type surveyResult struct {
	missing []streamSpec
	// formats has one for each stream that exists.
	formats []int
	// inUse is set if anything was ever written to one of them.
	inUse bool
	// lacking tells of the first that lacks settings.
	lacking error
}

func (s *Store) survey(ctx context.Context) (surveyResult, error) {
	var found surveyResult
	if err := checkConnected(s.clock.conn); err != nil {
		return found, err
	}
	for _, p := range s.specs {
		format, info, err := p.check(ctx)
		switch {
		case errors.Is(err, store.ErrNotProvisioned) && !p.role.isInFormat1() && slices.Contains(found.formats, 1):
			// Upgrade makes it.
		case errors.Is(err, store.ErrNotProvisioned):
			found.missing = append(found.missing, p)
		case err != nil:
			return found, err
		default:
			found.formats = append(found.formats, format)
			found.inUse = found.inUse || info.State.LastSequence > 0
			found.lacking = cmp.Or(found.lacking, p.lacking(info.Config))
		}
	}
	return found, nil
}

// Worlds returns the sorted names of the worlds that NATS holds.
func Worlds(ctx context.Context, nc *nats.Conn) ([]string, error) {
	if err := checkConnected(nc); err != nil {
		return nil, err
	}
	js, err := jetstream.New(nc, jetstream.WithDefaultTimeout(requestTimeout))
	if err != nil {
		return nil, err
	}
	var worlds []string
	err = retry(ctx, readPatience, func(ctx context.Context) error {
		ctx, cancel := context.WithTimeout(ctx, requestTimeout)
		defer cancel()
		worlds = nil
		names := js.StreamNames(ctx, jetstream.WithStreamListSubject("*"+journalInfix+"*"))
		for name := range names.Name() {
			if world, ok := strings.CutSuffix(name, journalSuffix); ok {
				worlds = append(worlds, world)
			}
		}
		return classify(names.Err())
	})
	if err != nil {
		return nil, fmt.Errorf("list worlds: %w", err)
	}
	slices.Sort(worlds)
	return worlds, nil
}

// SeveralWorldsError lists the worlds among which OnlyWorld could not choose.
type SeveralWorldsError []string

func (e SeveralWorldsError) Error() string {
	return fmt.Sprintf("NATS holds the worlds %s; choose one with AREAMESH_WORLD_NAME", strings.Join(e, ", "))
}

// OnlyWorld returns the name of the world that NATS holds, and fails if there is none or there are several.
func OnlyWorld(ctx context.Context, nc *nats.Conn) (string, error) {
	names, err := Worlds(ctx, nc)
	switch {
	case err != nil:
		return "", err
	case len(names) == 0:
		return "", errors.New("NATS holds no world yet; scene-room creates it")
	case len(names) > 1:
		return "", SeveralWorldsError(names)
	}
	return names[0], nil
}

// Now returns the time by a NATS server's clock, which all of a world's
// processes can share. It trusts the quickest of three round trips.
func (s *Store) Now(ctx context.Context) (time.Time, error) {
	if s.clock == nil {
		return time.Time{}, errors.New("this store has no NATS server to tell the time")
	}
	var serverTime, midway time.Time
	var quickest time.Duration
	for i := range 3 {
		sent := time.Now()
		info, err := s.clock.describe(ctx)
		if err != nil {
			return time.Time{}, err
		}
		if trip := time.Since(sent); i == 0 || trip < quickest {
			quickest = trip
			serverTime = info.Time
			midway = sent.Add(trip / 2)
		}
	}
	return serverTime.Add(time.Since(midway)), nil
}
