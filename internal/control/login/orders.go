package login

import (
	"context"
	"errors"
	"strconv"
	"strings"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/base/task"
	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/process/bus"
	"github.com/areamesh/areamesh/internal/storage/store"
)

// An order is a ban, a deletion or an erasure. The account stores it in one write, and session then makes the rest
// of the world agree. A reminder in the players bucket lets any copy of the service finish that after a crash.

const (
	// reminderPrefix starts the key of a reminder. The account and the order's id follow, and its value is the time.
	reminderPrefix = "order."
	// reminderAge is when an order counts as left behind. No request lasts longer.
	reminderAge = 10 * time.Second
	// maxFinishers bounds the orders that one copy finishes at once.
	maxFinishers = 8
)

var errErased = refusal.New(refusal.Erased, "this character has been erased")

// order gives an account an order and carries it out. It returns the account as it was in between.
func (s *Service) order(ctx context.Context, account string, call *pb.AccountCall) (*pb.AccountAnswer, error) {
	call.Id = s.node.NewID(requestIDLength)
	reminder := reminderPrefix + account + "." + call.Id
	_, err := store.Update(ctx, s.node.Store.Players, reminder, func(store.Entry) ([]byte, error) {
		return strconv.AppendInt(nil, s.node.Clock.Now().UnixMilli(), 10), nil
	})
	if err != nil {
		return nil, s.node.NameFullStorage(err)
	}
	answer, err := s.callAccount(ctx, account, call)
	if _, byGame := errors.AsType[RefusedByGameError](err); refusal.Passing(err) && !byGame {
		// The account may have taken it all the same.
		return nil, err
	}
	if err == nil {
		if unfinished := s.carryOut(ctx, account, answer.Account, call.Kind != pb.AccountCall_BAN); unfinished != nil {
			return nil, refusal.New(refusal.Unavailable, "that is begun for account %s, and will be finished in the background: %v", account, unfinished)
		}
	}
	// If this fails, the reminder finds nothing to do.
	_ = s.removeKey(ctx, reminder)
	return answer, err
}

// carryOut does all that an account's state asks for. Any number of copies may be at it. Unless erases is set, it only ends sessions.
func (s *Service) carryOut(ctx context.Context, account string, state *pb.Account, erases bool) error {
	if err := s.interrupt(ctx, account, state); err != nil || !erases {
		return err
	}
	return s.erase(ctx, account, state)
}

// whyOut returns why an account's state bars a player from playing, or nil.
func whyOut(state *pb.Account, player string) *refusal.Error {
	switch {
	case state.GetBan() != nil:
		return entity.ErrBanned(state.Ban)
	case state.GetErasure() != "" || entity.ListedCharacter(state, player).GetErasure() != "":
		return errErased
	}
	return nil
}

// interrupt ends the account's session if its state bars that, and writes the session's key in any case. A login asks
// the account between reading that key and writing it, so one that has asked too early must now ask again.
func (s *Service) interrupt(ctx context.Context, account string, state *pb.Account) error {
	if byOperator(state) {
		// The next login of a banned account is then told so, and not only at the front of the queue.
		s.queue.Leave(ctx, account)
	}
	var session *pb.Session
	var why *refusal.Error
	entry, err := store.Update(ctx, s.node.Store.Players, sessionPrefix+account, func(current store.Entry) (_ []byte, err error) {
		why = nil
		session, err = decodeSession(current)
		if err != nil || session == nil {
			return []byte{}, err
		}
		why = whyOut(state, session.Player)
		if why != nil {
			session.Stage = pb.Session_LEAVING
			session.Kicked = session.Kicked || byOperator(state)
			session.SinceUnixMs = s.node.Clock.Now().UnixMilli()
		}
		return proto.Marshal(session)
	})
	switch {
	case err != nil:
		return err
	case session == nil:
		return store.RemoveIf(ctx, s.node.Store.Players, entry.Key, []byte{}, func(current store.Entry) (bool, error) { return len(current.Value) == 0, nil })
	case why == nil:
		return nil
	}
	bus.Publish(s.node.Bus, s.node.Subjects.Kick(), &pb.Kick{Account: account, BeforeSession: session.Number + 1, Reason: why.Code, Message: why.Message})
	s.announce("kick", session)
	if err := s.Leave(ctx, presenceOf(account, session)); err != nil {
		s.node.Log.Info("a disconnected player's entity stays in its area for now", "player", session.Player, "error", err)
	}
	return nil
}

// byOperator is false if only the player has given an order. The game may delay that logout, as any other of theirs.
func byOperator(state *pb.Account) bool { return state.GetBan() != nil || state.GetErasure() != "" }

func (s *Service) removeKey(ctx context.Context, key string) error {
	return store.RemoveIf(ctx, s.node.Store.Players, key, nil, func(store.Entry) (bool, error) { return true, nil })
}

// finishOrders carries out those that a crash or a deadline has cut short.
func (s *Service) finishOrders(ctx context.Context) {
	reminders, err := s.node.Store.Players.List(ctx, reminderPrefix+">")
	if err != nil {
		return
	}
	finishers := task.Group{Limit: maxFinishers}
	for _, reminder := range reminders {
		since, _ := strconv.ParseInt(string(reminder.Value), 10, 64)
		if s.node.Clock.Now().Sub(time.UnixMilli(since)) < reminderAge {
			continue
		}
		finishers.Go(ctx, func() error {
			account, _, _ := strings.Cut(strings.TrimPrefix(reminder.Key, reminderPrefix), ".")
			if err := s.finishOrder(ctx, account, reminder.Key); err != nil && ctx.Err() == nil {
				s.node.Log.Warn("a ban or an erasure is not finished yet", "account", account, "error", err)
			}
			return nil
		})
	}
	_ = finishers.Wait(ctx)
}

func (s *Service) finishOrder(ctx context.Context, account, reminder string) error {
	ctx, cancel := task.WithTimeout(ctx, patience)
	defer cancel()
	answer, err := s.readAccount(ctx, account)
	if err != nil {
		return err
	}
	if err := s.carryOut(ctx, account, answer.Account, true); err != nil {
		return err
	}
	return s.removeKey(ctx, reminder)
}
