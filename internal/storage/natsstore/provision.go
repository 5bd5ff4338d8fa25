package natsstore

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/areamesh/areamesh/internal/storage/store"
)

const (
	instanceKey = "areamesh.instance"

	journalSuffix = "_journal"
	journalInfix  = ".v1.journal."

	maxReplicas = 5
	// Long enough for a cluster that starts together with the services to form.
	provisionPatience = time.Minute
)

// Provision creates whichever of a new world's streams are missing and leaves the
// others as they are. Any number of processes may call it at once. With 0
// replicas it takes 3 in a cluster and 1 otherwise.
func Provision(ctx context.Context, nc *nats.Conn, world string, replicas int) (*Store, error) {
	if err := checkReplicas(replicas); err != nil {
		return nil, err
	}
	s, err := layout(nc, world)
	if err != nil {
		return nil, err
	}
	err = persist(ctx, provisionPatience, func(ctx context.Context) error {
		// All are checked first, so that a newer world gains nothing of ours.
		found, err := s.survey(ctx)
		if err != nil {
			return err
		}
		for _, p := range found.missing {
			if found.inUse && p.config.MaxAge == 0 {
				// It may have been made since the survey began, by the process that is using the world.
				if _, err := p.info(ctx); err != nil {
					return fmt.Errorf("%w; an empty stream in its place would hide a loss, so give NATS its data back, "+
						"or delete the world's other streams and restore a backup", err)
				}
			}
			if err := p.create(ctx, replicas); err != nil {
				return err
			}
		}
		return s.bind(ctx)
	})
	if err != nil {
		return nil, fmt.Errorf("world %q: %w", world, err)
	}
	return s, nil
}

func checkReplicas(replicas int) error {
	if replicas < 0 || replicas > maxReplicas {
		return fmt.Errorf("%d replicas: NATS allows 1 to %d", replicas, maxReplicas)
	}
	return nil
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
	s.lowestFormat, s.highestFormat = slices.Min(found.formats), slices.Max(found.formats)
	return nil
}

// Worlds returns the sorted names of the worlds that NATS holds.
func Worlds(ctx context.Context, nc *nats.Conn) ([]string, error) {
	js, err := jetstream.New(nc, jetstream.WithDefaultTimeout(requestTimeout))
	if err != nil {
		return nil, err
	}
	var worlds []string
	err = persist(ctx, readPatience, func(ctx context.Context) error {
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
		info, err := s.clock.info(ctx)
		if err != nil {
			return time.Time{}, err
		}
		if trip := time.Since(sent); i == 0 || trip < quickest {
			quickest, serverTime, midway = trip, info.Time, sent.Add(trip/2)
		}
	}
	return serverTime.Add(time.Since(midway)), nil
}

// part is one of a world's streams, with the settings that set it apart.
type part struct {
	*stream
	config jetstream.StreamConfig
}

// layout names a world's streams. The journal comes last, so that Worlds lists
// only complete worlds.
func layout(nc *nats.Conn, world string) (*Store, error) {
	if err := checkWorld(world); err != nil {
		return nil, err
	}
	var parts []part
	addBucket := func(name string, life time.Duration) *bucket {
		b := &bucket{
			stream:        stream{conn: nc, name: "KV_" + world + "_" + name, prefix: "$KV." + world + "_" + name + "."},
			notices:       world + ".v1.store." + name + ".",
			tombstoneLife: tombstoneLife,
		}
		// Room for a second value lets a rollup, not the limit, drop the first. Heartbeats just expire.
		history := int64(2)
		if life > 0 {
			history = 1
		}
		parts = append(parts, part{&b.stream, jetstream.StreamConfig{
			MaxMsgsPerSubject: history,
			AllowMsgTTL:       true,
			AllowRollup:       true,
			MaxAge:            life,
			// The server's expiry marker can erase a value written just before
			// it. Only heartbeats can afford that. Elsewhere this is 0, and an
			// expired tombstone is dropped by sequence, touching nothing else.
			SubjectDeleteMarkerTTL: life,
			RePublish:              &jetstream.RePublish{Source: b.prefix + ">", Destination: b.notices + ">", HeadersOnly: true},
		}})
		return b
	}
	journal := &streamLog{stream{conn: nc, name: world + journalSuffix, prefix: world + journalInfix}}
	areas, migrations := addBucket("areas", 0), addBucket("migrations", 0)
	migrations.listed = newReader(migrations, ">")
	s := &Store{
		Store: store.Store{
			Areas:      areas,
			Migrations: migrations,
			Rooms:      addBucket("rooms", 0),
			Players:    addBucket("players", 0),
			Heartbeats: addBucket("heartbeats", heartbeatLife),
			Journal:    journal,
		},
		clock: &journal.stream,
	}
	s.parts = append(parts, part{stream: &journal.stream})
	return s, nil
}

// holdings is what NATS has of a world.
type holdings struct {
	missing []part
	// formats has one for each stream that exists.
	formats []int
	// inUse is set if anything was ever written to one of them.
	inUse bool
}

func (s *Store) survey(ctx context.Context) (holdings, error) {
	var found holdings
	for _, p := range s.parts {
		format, written, err := p.check(ctx)
		switch {
		case errors.Is(err, store.ErrNotProvisioned):
			found.missing = append(found.missing, p)
		case err != nil:
			return found, err
		default:
			found.formats = append(found.formats, format)
			found.inUse = found.inUse || written
		}
	}
	return found, nil
}

// check fails unless the stream exists and this release may use it.
func (p part) check(ctx context.Context) (format int, written bool, err error) {
	info, err := p.info(ctx)
	if err != nil {
		return 0, false, err
	}
	format, err = readFormat(p.name, info.Config.Metadata)
	if err != nil {
		return 0, false, err
	}
	if info.Config.Metadata[restoringKey] != "" {
		return 0, false, ErrRestoring
	}
	return format, info.State.LastSequence > 0, nil
}

func (p part) create(ctx context.Context, replicas int) error {
	config := p.config
	config.Name = p.name
	config.Subjects = []string{p.prefix + ">"}
	config.Storage = jetstream.FileStorage
	config.Discard = jetstream.DiscardNew
	config.DenyDelete = true
	config.AllowDirect = true
	config.Metadata = map[string]string{formatKey: strconv.Itoa(store.Format), instanceKey: rand.Text()}
	maps.Copy(config.Metadata, p.config.Metadata)
	var err error
	config.Replicas, err = p.replicas(replicas)
	if err != nil {
		return err
	}
	_, err = p.call(ctx, "CREATE", config)
	if hasCode(err, jetstream.JSErrCodeStreamNameInUse) || hasCode(err, codeSubjectOverlap) {
		// Another caller was quicker, unless the subjects belong to a stranger.
		_, _, found := p.check(ctx)
		if !errors.Is(found, store.ErrNotProvisioned) {
			return found
		}
		if !hasCode(err, codeSubjectOverlap) {
			return fmt.Errorf("%w: %w", store.ErrBusy, err)
		}
	}
	return err
}
