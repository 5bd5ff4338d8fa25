package natsstore

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/areamesh/areamesh/internal/storage/store"
)

// Keys of a stream's metadata.
const (
	// formatKey holds the stream's format.
	formatKey = "areamesh.format"
	// needsKey holds the oldest format whose processes may still use the stream. A later release sets it
	// to let this one run beside it. Without it, only those of the stream's own format and later ones may.
	needsKey = "areamesh.needs"
)

// readFormat returns the format of a stream that this release may use.
func readFormat(name string, metadata map[string]string) (int, error) {
	stored, err := strconv.Atoi(metadata[formatKey])
	if err != nil {
		return 0, fmt.Errorf("stream %s was not made by areamesh, or was made on NATS 2.9, where no world ever ran; "+
			"choose another world name, or delete the stream", name)
	}
	needs, err := strconv.Atoi(metadata[needsKey])
	if err != nil {
		needs = stored
	}
	if needs > store.Format {
		return 0, fmt.Errorf("%w: stream %s has format %d, but this release reads up to format %d; upgrade areamesh",
			store.ErrNewerFormat, name, stored, store.Format)
	}
	return stored, nil
}

// Formats returns the lowest and the highest format that the world's streams had when they were opened.
// The two differ while an upgrade is under way. A world of an older format can be read as it is,
// but services write to it only after Upgrade.
func (s *Store) Formats() (lowest, highest int) { return s.lowestFormat, s.highestFormat }

// Upgrade raises a world to this release's format. No value has to change, since format 2 only adds
// fields and two streams. It may be cut short and repeated, and several processes may call it at once.
//
// Processes of format 1 drop fields that they do not know, and look at the format only when they start.
// checkStopped must therefore fail if one is running.
func (s *Store) Upgrade(ctx context.Context, checkStopped func(context.Context) error) error {
	// Raising the first stream keeps old processes from starting. The second check finds one that
	// started just before that. New processes wait until the last stream is raised.
	for _, specs := range [][]streamSpec{s.specs[:1], s.specs[1:]} {
		running := checkStopped(ctx)
		// If another process has finished the upgrade meanwhile, what was found running is not old.
		if err := s.bind(ctx); err != nil || s.lowestFormat >= store.Format {
			return err
		}
		if running != nil {
			return running
		}
		// A world without these streams is whole only while a bucket has format 1.
		for _, added := range []role{outboxRole, levelsRole} {
			if err := s.addStream(ctx, s.specOf(added)); err != nil {
				return err
			}
		}
		for _, p := range specs {
			if err := p.reconfigure(ctx, p.raiseFormat); err != nil {
				return err
			}
		}
	}
	return s.bind(ctx)
}

// addStream creates a stream if it is not there, with as many copies as the journal has.
func (s *Store) addStream(ctx context.Context, p streamSpec) error {
	if _, err := p.describe(ctx); !errors.Is(err, store.ErrNotProvisioned) {
		return err
	}
	journal, err := s.clock.info(ctx)
	if err != nil {
		return err
	}
	return retry(ctx, provisionPatience, func(ctx context.Context) error { return p.create(ctx, journal.Config.Replicas) })
}

func (p streamSpec) raiseFormat(config *jetstream.StreamConfig) {
	if stored, _ := strconv.Atoi(config.Metadata[formatKey]); stored < store.Format {
		config.Metadata[formatKey] = strconv.Itoa(store.Format)
		config.AllowMsgTTL = config.AllowMsgTTL || p.setByUpgrade
		config.AllowRollup = config.AllowRollup || p.setByUpgrade
	}
}
