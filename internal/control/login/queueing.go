package login

import (
	"context"
	"errors"
	"math"
	"time"

	"github.com/areamesh/areamesh/internal/base/task"
	"github.com/areamesh/areamesh/internal/control/admission"
	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/headroom"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/protocol/loginqueue"
)

const (
	// DefaultMaxQueue is the most places that the queue has unless the configuration says.
	DefaultMaxQueue = 100_000
	// longestHold is how long a login whose turn is near is kept waiting for its answer. A burst of logins so
	// enters at the world's pace without being refused. maxHeld bounds those.
	longestHold = 2 * time.Second
	maxHeld     = 256
	// A login that is held looks again after lookEvery, and lookPerPlace later for each that is ahead of it.
	lookEvery    = 50 * time.Millisecond
	lookPerPlace = 2 * time.Millisecond
	// spareRoom is how much room must be left over for those who wait, for a new login to need no place.
	// It allows for logins that other copies are working on.
	spareRoom = 64
)

// errNotYet keeps a login whose turn has not come from beginning a session.
var errNotYet = refusal.New(refusal.WorldFull, "others are waiting to enter the world")

// Login starts a session, in place of any that the account has. If the account has none and it is not its turn, it
// gets a place in the queue, and the error is a *loginqueue.Error. Repeating the login keeps that place, and in the end succeeds.
func (s *Service) Login(ctx context.Context, who Identity) (*Admission, error) {
	isNew := !s.IsQueued(who.Account)
	if isNew {
		admitted, err := s.enterUnqueued(ctx, who)
		if !lacksRoom(err) {
			return admitted, err
		}
		if err := s.takePlace(ctx, who); err != nil {
			return nil, err
		}
	}
	if s.awaitTurn(ctx, who.Account) {
		admitted, err := s.enterInTurn(ctx, who)
		if mayPass(err) {
			s.queue.Expect(who.Account, time.Second)
			return nil, err
		}
		if !lacksRoom(err) {
			s.queue.Leave(ctx, who.Account)
			return admitted, err
		}
	}
	// A later ban takes the place away, so one look is enough.
	if isNew && !who.Unproven {
		if err := s.checkBan(ctx, who.Account); err != nil {
			s.queue.Leave(ctx, who.Account)
			return nil, err
		}
	}
	queued := s.describeWait(who.Account)
	s.queue.Expect(who.Account, time.Duration(queued.RetrySeconds)*time.Second)
	return nil, queued
}

func lacksRoom(err error) bool { return refusal.Code(err) == refusal.WorldFull && !isByGame(err) }

func isByGame(err error) bool {
	_, byGame := errors.AsType[RefusedByGameError](err)
	return byGame
}

// mayPass reports whether a login failed for a fault of the world's, which is no reason to lose a place.
func mayPass(err error) bool {
	return (refusal.PassingOrOffline(err) || refusal.Code(err) == refusal.StorageFull) && !isByGame(err)
}

// enterUnqueued begins a session only if that takes no room from anybody who waits. It replaces one in any case.
func (s *Service) enterUnqueued(ctx context.Context, who Identity) (*Admission, error) {
	needed := int(s.entering.Add(1))
	defer s.entering.Add(-1)
	if waiting, _ := s.queue.Len(); waiting > 0 {
		needed += waiting + spareRoom
	}
	if needed > s.room().Players {
		return s.enter(ctx, who, false)
	}
	return s.enterInTurn(ctx, who)
}

// enterInTurn spaces the logins that add to a world which is not small.
func (s *Service) enterInTurn(ctx context.Context, who Identity) (*Admission, error) {
	if room := s.Room(); !room.Full() && s.SessionCount() >= headroom.SmallWorld && !s.hasSession(who.Account) {
		if err := task.Sleep(ctx, s.pace.Delay(room.Players, s.node.Clock.Uptime())); err != nil {
			return nil, err
		}
	}
	return s.enter(ctx, who, true)
}

func (s *Service) hasSession(account string) bool {
	return s.sessions.Get(sessionPrefix+account) != nil
}

// takePlace puts an account at the end of the queue, or says why not.
func (s *Service) takePlace(ctx context.Context, who Identity) error {
	if _, stored := s.queue.Len(); stored >= s.config.MaxQueue {
		s.node.Count("queue_overflows", 1)
		return refusal.New(refusal.WorldFull, "%s, and all %d places in its queue are taken", s.explain(s.room()), s.config.MaxQueue)
	}
	room := s.room()
	place := s.queue.Turn(who.Account, s.hasSession)
	if who.Unproven && !s.isNear(place, room) {
		// A client that does not come back with the key would leave a place behind at each try, and then wait behind those.
		queued := s.describeWait(who.Account)
		queued.RetrySeconds = 0
		return queued
	}
	s.node.Count("logins_queued", 1)
	return s.queue.Join(ctx, who.Account, s.pace.Retry(place))
}

func (s *Service) checkBan(ctx context.Context, account string) error {
	answer, err := s.readAccount(ctx, account)
	if ban := answer.GetAccount().GetBan(); ban != nil {
		return entity.ErrBanned(ban)
	}
	return err
}

// awaitTurn reports whether there is room for an account and for all who are ahead of it. It waits a little for a turn that is near.
func (s *Service) awaitTurn(ctx context.Context, account string) bool {
	// Another login of the account may have got in, and then this one only replaces it.
	if s.hasSession(account) {
		return true
	}
	for waited := time.Duration(0); ; {
		room := s.room()
		place := s.queue.Turn(account, s.hasSession)
		isNear := s.isNear(place, room)
		if waited == 0 && isNear {
			s.queue.Expect(account, longestHold)
		}
		if place <= room.Players {
			return true
		}
		wait := lookEvery + time.Duration(place-room.Players)*lookPerPlace
		waited += wait
		if !isNear || waited > longestHold || task.Sleep(ctx, wait) != nil {
			return false
		}
	}
}

// isNear reports whether a place's turn has come, or is likely to within a second or two.
func (s *Service) isNear(place int, room admission.Room) bool {
	return place <= room.Players || !room.Full() && place <= min(s.pace.Reach(), maxHeld)
}

// room is Room, and notes the answer for the queue's pace.
func (s *Service) room() admission.Room {
	room := s.Room()
	s.pace.Note(room.Players, s.node.Clock.Uptime())
	return room
}

// Room returns how many more players the world can take just now.
func (s *Service) Room() admission.Room {
	limit := s.world().MaxPlayers
	if s.gauge == nil {
		return admission.Room{Players: limit - s.SessionCount(), LimitedBy: admission.ByMaxPlayers}
	}
	return s.gauge.Read(s.node.Clock.Now(), limit)
}

func (s *Service) describeWait(account string) *loginqueue.Error {
	room := s.room()
	place := s.queue.Find(account).Place
	standing := loginqueue.Standing{
		Place: place, Reason: loginqueue.Busy,
		RetrySeconds: int(s.pace.Retry(place).Seconds()), EstimateSeconds: int(math.Ceil(s.queue.Estimate(place).Seconds())),
	}
	if room.Full() {
		standing.Reason = loginqueue.Full
	}
	why := refusal.New(refusal.WorldFull, "%s; this login is number %d in the queue", s.explain(room), place)
	return &loginqueue.Error{Standing: standing, Refusal: why}
}

func (s *Service) explain(room admission.Room) string {
	switch room.LimitedBy {
	case admission.ByMaxPlayers:
		return errFull(s.world().MaxPlayers).Message
	case admission.ByMaxClients:
		return "the world is full: its gateways take no more clients"
	}
	return "the world is too busy for more players"
}

func errFull(limit int) *refusal.Error {
	return refusal.New(refusal.WorldFull, "the world is full: it holds %d players", limit)
}

// IsQueued reports whether an account has a place in the queue.
func (s *Service) IsQueued(account string) bool { return s.queue.Find(account).Held }

// QueueLength counts the logins that are waiting, and the places that are kept, also for clients that are late.
func (s *Service) QueueLength() (waiting, kept int) { return s.queue.Len() }
