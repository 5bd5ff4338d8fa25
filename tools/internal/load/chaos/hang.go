package chaos

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"time"

	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/schemas"
	"github.com/areamesh/areamesh/tools/internal/run/cluster"
)

const (
	// HostCommand is the subcommand of chaos that runs a host whose game has had AddHangingHook.
	HostCommand = "area-sim"

	hangRequest = "areamesh.chaos.hang"
	// hangLine is what the hook prints, as proof that it has begun.
	hangLine = "chaos: this hook will never return"
	// provokePatience bounds the wait for a player to get in and cause, or notice, a fault.
	provokePatience = 20 * time.Second
)

// AddHangingHook gives a game a request whose hook never returns. Only the hosts that Run starts have it,
// and it refuses whoever lacks their key, which is new for each run.
func AddHangingHook(g *game.Game, key string) {
	game.OnRequest(g, hangRequest, func(_ *game.Context, given string) (struct{}, error) {
		if given != key {
			return struct{}{}, game.Refuse("forbidden", "%s needs the key of this run", hangRequest)
		}
		fmt.Fprintln(os.Stderr, hangLine)
		select {}
	})
}

// hangHook has a new player make the request that hangs, and returns once a host is stuck in it.
func (r *run) hangHook(ctx context.Context) (ongoing, error) {
	provoking, cancel := context.WithTimeout(ctx, provokePatience)
	defer cancel()
	culprit := &visitor{rig: &r.rig}
	err := r.awaitTrying(provoking, loginPatience, culprit.enter)
	if err != nil {
		return ongoing{}, missed("no player could log in: %v", err)
	}
	// The request stays unanswered, so its gateway sends it to each host that takes the area over.
	call := &schemas.Request_Call{Name: hangRequest, Data: []byte(strconv.Quote(r.hangKey))}
	culprit.client.Send(&schemas.Request{Kind: &schemas.Request_Call_{Call: call}})
	err = r.await(provoking, func(context.Context) error {
		if !slices.ContainsFunc(r.Members(cluster.Host), hasHung) {
			return errors.New("no host has run the hook")
		}
		return nil
	})
	if err != nil {
		culprit.leave()
		return ongoing{}, missed("%v", err)
	}
	return ongoing{confirm: func(ctx context.Context) error { return r.confirmQuarantine(ctx, culprit) }}, nil
}

// confirmQuarantine checks that the hook now fails at once, and that the console says so.
// Then it clears the quarantine as an operator would, so that a later round can hang again.
func (r *run) confirmQuarantine(ctx context.Context, culprit *visitor) error {
	err := r.awaitTrying(ctx, loginPatience, func(ctx context.Context) error {
		if err := culprit.enter(ctx); err != nil {
			return err
		}
		// If the first hang was cut short by another fault before it was stored, this one hangs too.
		err := culprit.client.Call(ctx, hangRequest, r.hangKey, nil)
		if !isRefusal(err, refusal.Quarantined) {
			return errors.Join(errors.New("the hook's request is not refused as quarantined"), err)
		}
		return nil
	})
	culprit.leave()
	if err != nil {
		return err
	}
	err = r.await(ctx, func(ctx context.Context) error {
		listed, err := r.console.Quarantines(ctx)
		if err == nil && len(listed) == 0 {
			return errors.New("the console lists no quarantine")
		}
		return err
	})
	if err != nil {
		return err
	}
	return r.await(ctx, func(ctx context.Context) error {
		_, err := r.console.ClearQuarantine(ctx, 0)
		return err
	})
}

// hasHung reports whether this run of a process has entered the hook.
func hasHung(m *cluster.Member) bool {
	lines, _ := m.Lines()
	return slices.Contains(lines, hangLine)
}

// endedByWatchdog reports whether a process that has ended did so with the status of a failure, after the hook hung in it.
// A panic has another status.
func endedByWatchdog(m *cluster.Member) bool {
	return !m.Running() && m.Wait().ExitCode() == 1 && hasHung(m)
}
