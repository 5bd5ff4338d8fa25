package natsstore

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/areamesh/areamesh/internal/storage/store"
)

const (
	// LimitInterval is how often a LimitWatch wants to be run.
	LimitInterval = time.Second

	// shortageKey is in the metadata of the heartbeats' stream while the world is near a limit, with the state's name.
	// Every process's Guard reads that anyway, and is allowed to.
	shortageKey = "areamesh.shortage"
	probeSuffix = "_probe"

	// The margin is half of what is stored, since a journal's next checkpoint may be a third of it, or what is
	// written in growthRounds if that is more. It lies between these bounds.
	minMargin, maxMargin = 512 << 10, 256 << 20
	growthRounds         = 8
	// An answer about the server's room is used for this long, and for less while room is short.
	probeLife, shortProbeLife = 30 * time.Second, 3 * time.Second
)

// LimitWatch stops a world short of its account's limit and of the server's max_file_store. At either, NATS refuses
// heartbeats and checkpoints like all else, and a cluster at max_file_store stops altogether.
//
// NATS tells a client its account's limit, but not the server's. It does refuse to create a stream whose max_bytes
// it could not honour, so the watch asks by creating an empty stream, and deletes that at once.
type LimitWatch struct {
	heartbeats streamSpec
	probe      stream

	// used is the bytes of one copy at the last check, and growth is what the check before had added.
	used, growth int64
	// promised is the size up to which one copy could grow by the server's word, which was asked at probedAt.
	promised int64
	probedAt time.Time
}

// WatchLimits returns a watch, which does nothing but when it is called.
func (s *Store) WatchLimits() *LimitWatch {
	w := &LimitWatch{probe: stream{conn: s.clock.conn, name: strings.TrimSuffix(s.clock.name, journalSuffix) + probeSuffix}, used: math.MaxInt64}
	w.heartbeats = s.specOf(heartbeatsRole)
	return w
}

// Check measures the room that is left, and tells every process of the world if that changes its state.
func (w *LimitWatch) Check(ctx context.Context) error {
	info, err := w.heartbeats.call(ctx, "INFO", struct{}{})
	if err != nil {
		return err
	}
	before, copies := readShortage(info.Config.Metadata).State, info.Config.Replicas
	used, accountLimit, err := w.askAccount(ctx, copies)
	if err != nil {
		return err
	}
	// A single burst, such as a checkpoint, is not growth.
	growth := max(0, used-w.used)
	margin := min(max(used/2, growthRounds*min(growth, w.growth), minMargin), maxMargin)
	w.used = used
	w.growth = growth

	state := func() store.State { return store.RoomState(min(accountLimit, w.promised)-used, margin, before) }
	age := time.Since(w.probedAt)
	if state() > before || age > probeLife || before != store.Sound && age > shortProbeLife {
		if err := w.askServer(ctx, margin, copies); err != nil {
			return err
		}
	}
	if state() == before {
		return nil
	}
	return w.announce(ctx, state())
}

// Withdraw takes back what a watch has told the world. It is for a NATS that reports its room by itself.
func (w *LimitWatch) Withdraw(ctx context.Context) error { return w.announce(ctx, store.Sound) }

func (w *LimitWatch) announce(ctx context.Context, state store.State) error {
	return w.heartbeats.reconfigure(ctx, func(config *jetstream.StreamConfig) {
		delete(config.Metadata, shortageKey)
		if state != store.Sound {
			config.Metadata[shortageKey] = state.String()
		}
	})
}

func readShortage(metadata map[string]string) store.Condition {
	for _, state := range []store.State{store.Low, store.Scarce} {
		if metadata[shortageKey] == state.String() {
			return store.Shortage(state, "the world is close to NATS's max_file_store or to its account's limit; raise that")
		}
	}
	return store.Condition{}
}

// askAccount returns what the account stores and may store, for each copy.
func (w *LimitWatch) askAccount(ctx context.Context, copies int) (used, limit int64, err error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	response, err := w.probe.conn.RequestWithContext(ctx, "$JS.API.INFO", nil)
	if err != nil {
		return 0, 0, fmt.Errorf("$JS.API.INFO: %w", classify(err))
	}
	var account struct {
		jetstream.AccountInfo
		Error *jetstream.APIError `json:"error"`
	}
	if err := json.Unmarshal(response.Data, &account); err != nil {
		return 0, 0, err
	}
	if account.Error != nil {
		return 0, 0, classify(account.Error)
	}
	// A tier's limit is for one copy, and a plain limit for all together.
	tier, tiered := account.Tiers[fmt.Sprint("R", copies)]
	if !tiered {
		tier = account.Tier
	}
	limit = tier.Limits.MaxStore
	if limit < 0 {
		limit = math.MaxInt64
	} else if !tiered {
		limit /= int64(copies)
	}
	return int64(tier.Store) / int64(copies), limit, nil
}

// askServer finds the largest of a few sizes for which the server has room. They are those at which the state changes,
// and larger ones that save asking again soon.
func (w *LimitWatch) askServer(ctx context.Context, margin int64, copies int) error {
	var free int64
	for _, size := range []int64{16 * margin, 2 * margin, margin + margin/8, margin, margin / 2} {
		fits, err := w.fits(ctx, size, copies)
		if err != nil {
			return err
		}
		if fits {
			free = size
			break
		}
	}
	w.promised = w.used + free
	w.probedAt = time.Now()
	return nil
}

// fits reports whether the server has room for that many more bytes.
func (w *LimitWatch) fits(ctx context.Context, size int64, copies int) (bool, error) {
	// A cluster compares the size with what is free, and a single server with its whole limit.
	if w.probe.conn.ConnectedClusterName() == "" {
		size += w.used
	}
	_, err := w.probe.call(ctx, "CREATE", jetstream.StreamConfig{
		Name: w.probe.name, Description: "Asks how much room NATS has, and is deleted at once.",
		Storage: jetstream.FileStorage, MaxBytes: size, Replicas: copies,
	})
	if errors.Is(err, store.ErrFull) || hasCode(err, codeNoPeers) && strings.Contains(err.Error(), "insufficient storage") {
		return false, nil
	}
	// The name is in use if another watch was cut short, or is asking too.
	if err == nil || hasCode(err, jetstream.JSErrCodeStreamNameInUse) {
		_, failed := w.probe.send(ctx, &nats.Msg{Subject: "$JS.API.STREAM.DELETE." + w.probe.name})
		if failed != nil && !errors.Is(failed, store.ErrNotProvisioned) {
			return false, fmt.Errorf("deleting %w", failed)
		}
	}
	return err == nil, err
}
