package natsstore

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/areamesh/areamesh/internal/storage/store"
)

// streamSpec is one of a world's streams, with the settings that set it apart.
type streamSpec struct {
	*stream
	config jetstream.StreamConfig
	// setByUpgrade says that format 1 did without AllowMsgTTL and AllowRollup.
	setByUpgrade bool
	role         role
}

// role picks out the streams that may be made again in a world that is in use. Their messages expire,
// or come back when the world file is applied again.
type role int

const (
	stateRole role = iota
	heartbeatsRole
	outboxRole
	levelsRole
)

// isInFormat1 reports whether a world of release 0.1 has streams in the role.
func (r role) isInFormat1() bool { return r != outboxRole && r != levelsRole }

// specOf returns the one stream in a role other than stateRole.
func (s *Store) specOf(wanted role) streamSpec {
	return s.specs[slices.IndexFunc(s.specs, func(p streamSpec) bool { return p.role == wanted })]
}

// layout names a world's streams. The journal comes last, so that Worlds lists
// only complete worlds.
func layout(nc *nats.Conn, world string) (*Store, error) {
	if err := checkWorld(world); err != nil {
		return nil, err
	}
	var specs []streamSpec
	addBucket := func(name string, life time.Duration) *bucket {
		b := &bucket{
			stream:        stream{conn: nc, name: "KV_" + world + "_" + name, prefix: "$KV." + world + "_" + name + "."},
			notices:       world + ".v1.store." + name + ".",
			tombstoneLife: tombstoneLife,
			watchedWhole:  name == "areas" || name == "heartbeats",
		}
		// Room for a second value lets a rollup, not the limit, drop the first. Heartbeats just expire.
		history, kind := int64(2), stateRole
		if life > 0 {
			history = 1
			kind = heartbeatsRole
		}
		specs = append(specs, streamSpec{stream: &b.stream, role: kind, config: jetstream.StreamConfig{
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
	outbox := &streamOutbox{stream{conn: nc, name: world + outboxSuffix, prefix: world + outboxInfix}, world + ".v1.store.outbox."}
	areas, migrations := addBucket("areas", 0), addBucket("migrations", 0)
	// Nothing watches the migrations, so their writes need no notice.
	specs[len(specs)-1].config.RePublish = nil
	migrations.listed = newReader(migrations, ">")
	s := &Store{
		Store: store.Store{
			Areas:      areas,
			Migrations: migrations,
			Rooms:      addBucket("rooms", 0),
			Players:    addBucket("players", 0),
			Heartbeats: addBucket("heartbeats", heartbeatLife),
			Journal:    journal,
			Shelf:      &streamShelf{stream: &journal.stream, blankLife: store.BlankLife},
			Outbox:     outbox,
		},
		clock: &journal.stream,
	}
	s.Levels = addBucket("levels", 0)
	specs[len(specs)-1].role = levelsRole
	specs = append(specs, outboxSpec(outbox))
	// The shelf needs these settings. Format 1 had no shelf, so Upgrade adds them.
	s.specs = append(specs, streamSpec{stream: &journal.stream, config: jetstream.StreamConfig{AllowMsgTTL: true, AllowRollup: true}, setByUpgrade: true})
	return s, nil
}

// check fails unless the stream exists and this release may use it.
func (p streamSpec) check(ctx context.Context) (format int, info reply, err error) {
	info, err = p.describe(ctx)
	if err != nil {
		return 0, info, err
	}
	if info.Config.Metadata[versionKey] == "" {
		return 0, info, fmt.Errorf("%w, and an older server leads the stream %s; upgrade it", ErrOldServer, p.name)
	}
	format, err = readFormat(p.name, info.Config.Metadata)
	if err != nil {
		return 0, info, err
	}
	if info.Config.Metadata[restoringKey] != "" {
		return 0, info, ErrRestoring
	}
	return format, info, nil
}

func (p streamSpec) create(ctx context.Context, replicas int) error {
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
	created, err := p.call(ctx, "CREATE", config)
	if err == nil {
		return p.lacking(created.Config)
	}
	if hasCode(err, jetstream.JSErrCodeStreamNameInUse) || hasCode(err, codeSubjectOverlap) {
		// Another process has just made the stream, unless the subjects belong to a stream that is not ours.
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

// reconfigure lets edit change a stream's configuration.
func (p streamSpec) reconfigure(ctx context.Context, edit func(*jetstream.StreamConfig)) error {
	ctx, cancel := context.WithTimeout(ctx, 2*requestTimeout)
	defer cancel()
	js, err := jetstream.New(p.conn)
	if err != nil {
		return err
	}
	found, err := js.Stream(ctx, p.name)
	if err != nil {
		return classify(err)
	}
	was := found.CachedInfo().Config
	config := was
	config.Metadata = maps.Clone(was.Metadata)
	edit(&config)
	// An update that changes nothing could still undo another process's.
	if reflect.DeepEqual(config, was) {
		return nil
	}
	_, err = js.UpdateStream(ctx, config)
	if errors.Is(err, context.DeadlineExceeded) {
		// NATS does not answer a request that it forbids.
		err = fmt.Errorf("%w; check that this NATS user may publish to $JS.API.STREAM.UPDATE.%s", err, p.name)
	}
	return classify(err)
}
