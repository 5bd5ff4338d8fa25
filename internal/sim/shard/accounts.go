package shard

import (
	"cmp"
	"errors"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/sim/holder"
)

const (
	// maxListed bounds an account's list. Release 0.1 had no limit, so this is above entity.MaxCharacters.
	maxListed = 500
	// maxAgreed is how many logins of one account may be repeated side by side without their hook running twice.
	maxAgreed = 4
)

var errBeingErased = refusal.New(refusal.Busy, "the account or the character is being erased")

// account carries out one of session's calls on an account's entity.
type account struct {
	shard  *Shard
	tenant *tenant
	call   *pb.AccountCall
}

// callAccount gives a refusal of the game's in the answer, so that session can tell it from a passing fault.
func (s *Shard) callAccount(t *tenant, call *pb.AccountCall) (*pb.AccountAnswer, error) {
	if t.Type != entity.AccountType {
		return nil, refusal.New(refusal.Invalid, "a %s is not an account", t.Type)
	}
	a := account{shard: s, tenant: t, call: call}
	s.resting.use(t)
	s.endExpiredBan(t)
	err := a.carryOut()
	if refused, byGame := errors.AsType[gameRefusalError](err); byGame {
		return &pb.AccountAnswer{Refusal: &pb.Reason{Code: refused.why.Code, Message: refused.why.Message}}, nil
	}
	if err != nil || call.Kind == pb.AccountCall_LOGIN || call.Kind == pb.AccountCall_ADOPT {
		return &pb.AccountAnswer{}, err
	}
	answer := &pb.AccountAnswer{Account: a.state()}
	if !t.IsUnused() {
		fields := *t.Entity
		fields.Keyed = &pb.Keyed{Key: t.Keyed.Key}
		answer.Entity = fields.Encode()
	}
	return answer, nil
}

func (a account) carryOut() error {
	switch a.call.Kind {
	case pb.AccountCall_SHOW:
		return nil
	case pb.AccountCall_LOGIN:
		return a.login()
	case pb.AccountCall_ADOPT:
		return a.adopt()
	case pb.AccountCall_BAN:
		a.ban()
	case pb.AccountCall_UNBAN:
		a.edit(func(state *pb.Account) { state.Ban = nil })
	case pb.AccountCall_DELETE:
		return a.markCharacter()
	case pb.AccountCall_ERASE:
		a.markAll()
	case pb.AccountCall_UNLIST:
		a.unlist()
	case pb.AccountCall_CLEAR:
		return a.clear()
	case pb.AccountCall_SHELVE:
		return a.shard.resting.storeNow(a.tenant)
	default:
		return holder.ErrUnknownCall
	}
	return nil
}

// state is nil while the engine has nothing on the account. It must not be changed.
func (a account) state() *pb.Account { return a.tenant.Keyed.Account }

// listed returns the entry of the character that the call is about, or nil.
func (a account) listed() *pb.AccountCharacter {
	return entity.ListedCharacter(a.state(), a.call.Character.GetPlayer())
}

// edit saves nothing if nothing changes, as in most logins.
func (a account) edit(change func(*pb.Account)) {
	before := cmp.Or(a.state(), &pb.Account{})
	after := proto.CloneOf(before)
	change(after)
	if !proto.Equal(before, after) {
		a.shard.EditKeyed(&a.tenant.Resident, func(k *pb.Keyed) { k.Account = after })
	}
}

// banEnd returns when a tenant's ban ends: never, unless it is an account that is banned for a time.
func banEnd(t *tenant) int64 {
	return cmp.Or(t.Keyed.GetAccount().GetBan().GetUntilUnixMs(), never)
}

func (s *Shard) endExpiredBan(t *tenant) {
	if banEnd(t) <= s.Clock.UnixMs() {
		account{shard: s, tenant: t}.edit(func(state *pb.Account) { state.Ban = nil })
	}
}

func (a account) ban() {
	ban := &pb.AccountBan{SinceUnixMs: a.shard.Clock.UnixMs(), Reason: a.call.Reason}
	if a.call.BanMs > 0 {
		ban.UntilUnixMs = ban.SinceUnixMs + a.call.BanMs
	}
	a.edit(func(state *pb.Account) { state.Ban = ban })
}

func (a account) login() error {
	state, listed := a.state(), a.listed()
	switch {
	case state.GetBan() != nil:
		return entity.ErrBanned(state.Ban)
	case state.GetErasure() != "" || listed.GetErasure() != "":
		return errBeingErased
	case listed == nil && !a.call.Stored && len(state.GetCharacters()) >= entity.MaxCharacters:
		return refusal.New(refusal.TooManyCharacters, "an account may have %d characters; delete one first", entity.MaxCharacters)
	}
	if err := a.askGameAboutLogin(); err != nil {
		return err
	}
	a.edit(func(state *pb.Account) {
		state.Cleared = false
		if listed := entity.ListedCharacter(state, a.call.Character.GetPlayer()); listed != nil {
			listed.Name = a.call.Character.Name
		} else if len(state.Characters) < maxListed {
			state.Characters = append(state.Characters, a.call.Character)
		}
	})
	return nil
}

func (a account) askGameAboutLogin() error {
	t, hook := a.tenant, a.shard.Rules.Login
	if hook == nil && t.Kind.Spawn == nil || slices.Contains(a.state().GetAgreed(), a.call.Id) {
		return nil
	}
	if err := a.askGame(entity.LoginCall, hook); err != nil {
		return err
	}
	if t.Kind.Spawn != nil && !t.Keyed.Furnished {
		// The account exists from now on, even if its spawn hook gave it nothing.
		a.shard.EditKeyed(&t.Resident, func(k *pb.Keyed) { k.Furnished = true })
	}
	if hook != nil {
		a.edit(func(state *pb.Account) {
			state.Agreed = append(state.Agreed[max(0, len(state.Agreed)+1-maxAgreed):], a.call.Id)
		})
	}
	return nil
}

// gameRefusalError is a refusal that the game's hook has chosen.
type gameRefusalError struct{ why *refusal.Error }

func (e gameRefusalError) Error() string { return e.why.Message }

// askGame runs the account's spawn hook if that is due, and then another hook, which may be nil.
func (a account) askGame(name string, hook entity.AccountHook) error {
	r, reached := &a.tenant.Resident, false
	err := a.shard.Hooks.RunHoldingEvents(r, "call", name, func(t *entity.Turn) error {
		reached = true
		if hook == nil {
			return nil
		}
		return hook(t, a.call)
	})
	// What it did to volatile traits must be saved before the answer too.
	a.shard.Journal.SaveAll()
	why, refused := errors.AsType[*refusal.Error](err)
	switch {
	case err == nil:
		return nil
	case refused && reached:
		return gameRefusalError{why}
	case refused:
		return why
	}
	return refusal.New(refusal.Internal, "a hook of the account has failed")
}

func (a account) adopt() error {
	switch state := a.state(); {
	case a.listed() != nil:
		return nil
	case state.GetErasure() != "" || len(state.GetCharacters()) >= maxListed:
		return refusal.New(refusal.TooManyCharacters, "the account's list is full, or is being erased")
	}
	a.edit(func(state *pb.Account) {
		state.Cleared = false
		state.Characters = append(state.Characters, a.call.Character)
	})
	return nil
}

// markCharacter begins a deletion that the player has asked for.
func (a account) markCharacter() error {
	switch listed := a.listed(); {
	case listed.GetErasure() != "":
		return nil
	case a.state().GetBan() != nil:
		return entity.ErrBanned(a.state().Ban)
	case listed == nil:
		return refusal.New(refusal.NotFound, "the account has no such character")
	}
	if hook := a.shard.Rules.DeleteCharacter; hook != nil {
		if err := a.askGame(entity.DeleteCall, hook); err != nil {
			return err
		}
	}
	a.edit(func(state *pb.Account) { entity.ListedCharacter(state, a.call.Character.Player).Erasure = a.call.Id })
	return nil
}

// markAll leaves the marks of erasures that are under way.
func (a account) markAll() {
	a.edit(func(state *pb.Account) {
		state.Erasure = cmp.Or(state.Erasure, a.call.Id)
		for _, listed := range state.Characters {
			listed.Erasure = cmp.Or(listed.Erasure, state.Erasure)
		}
	})
}

func (a account) unlist() {
	a.tenant.awaited = nil
	a.edit(func(state *pb.Account) {
		state.Characters = slices.DeleteFunc(state.Characters, func(listed *pb.AccountCharacter) bool {
			return listed.Player == a.call.Character.GetPlayer() && listed.Erasure == a.call.Id
		})
	})
}

// clear ends the erasure of a whole account. Only a ban is left.
func (a account) clear() error {
	switch state := a.state(); {
	case state.GetErasure() != a.call.Id:
		return nil
	case len(state.GetCharacters()) > 0:
		return errBeingErased
	}
	// The game has heard of it already if only a ban was left.
	if !a.state().Cleared {
		a.shard.Hooks.RemoveLater(a.tenant.ID)
		a.shard.Hooks.Flush()
	}
	a.tenant.awaited = nil
	a.edit(func(state *pb.Account) {
		state.Erasure = ""
		state.Agreed = nil
		state.Cleared = true
	})
	return nil
}
