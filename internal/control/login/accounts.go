package login

import (
	"context"
	"errors"
	"time"

	"github.com/areamesh/areamesh/internal/base/task"
	"github.com/areamesh/areamesh/internal/control/migration"
	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/process/bus"
	"github.com/areamesh/areamesh/internal/storage/store"
)

// An account is a keyed entity, which its shard keeps. This file has the way to it, and a login's use of that.

const (
	// holderTimeout is how long a shard or an area has to answer, before it is asked again.
	holderTimeout = time.Second
	// patience bounds the asking. It outlasts a failover.
	patience = 30 * time.Second
	// requestIDLength makes the ids of requests, which accounts remember, too long to repeat.
	requestIDLength = 12
)

// RefusedByGameError is a refusal that a hook of the account has chosen, whatever its code.
type RefusedByGameError struct{ Refusal *refusal.Error }

func (e RefusedByGameError) Error() string { return e.Refusal.Message }
func (e RefusedByGameError) Unwrap() error { return e.Refusal }

// persist repeats try for as long as it is refused for a reason that may pass.
func persist(ctx context.Context, try func(context.Context) error) error {
	ctx, cancel := task.WithTimeout(ctx, patience)
	defer cancel()
	var backoff task.Backoff
	var telling error
	for {
		err := try(ctx)
		if !refusal.PassingOrOffline(err) {
			return err
		}
		// A try that the deadline cut short says nothing of the cause.
		if telling == nil || ctx.Err() == nil {
			telling = err
		}
		if backoff.Wait(ctx) != nil {
			return refusal.New(refusal.Unavailable, "%v", telling)
		}
	}
}

// Shards returns the world's shards, or nil while they are not open.
func (s *Service) Shards() *pb.Shards { return s.maps.Get(entity.ShardRoom).GetShards() }

// shardOf returns the shard that holds an address.
func (s *Service) shardOf(address *pb.Address) (*pb.Holder, error) {
	shards := s.Shards()
	if shards == nil {
		return nil, refusal.New(refusal.Unavailable, "the world's shards are not open yet")
	}
	return entity.ShardOf(shards, address), nil
}

// askHolder asks an area or a shard once.
func (s *Service) askHolder(ctx context.Context, area string, call *pb.HolderCall) (*pb.HolderAnswer, error) {
	answer := &pb.HolderAnswer{}
	if err := bus.Call(ctx, s.node.Bus, s.node.Subjects.Area(area), holderTimeout, call, answer); err != nil {
		return nil, refusal.New(refusal.AreaOffline, "%s does not answer", area)
	}
	return answer, migration.RefusalIn(answer)
}

// callAccount waits through a failover of the account's shard. The answer is as of an append since the call, so it is never stale.
func (s *Service) callAccount(ctx context.Context, account string, call *pb.AccountCall) (*pb.AccountAnswer, error) {
	invoke := &pb.Invoke{Address: entity.AccountAddress(account), Account: call}
	var answer *pb.HolderAnswer
	err := persist(ctx, func(ctx context.Context) error {
		shard, err := s.shardOf(invoke.Address)
		if err == nil {
			answer, err = s.askHolder(ctx, shard.Area, &pb.HolderCall{Kind: &pb.HolderCall_Invoke{Invoke: invoke}})
		}
		return err
	})
	if why := answer.GetAccount().GetRefusal(); why != nil {
		err = RefusedByGameError{refusal.New(why.Code, "%s", why.Message)}
	}
	return answer.GetAccount(), err
}

func (s *Service) readAccount(ctx context.Context, account string) (*pb.AccountAnswer, error) {
	return s.callAccount(ctx, account, &pb.AccountCall{Kind: pb.AccountCall_SHOW})
}

// askToLogIn has the account list the character, unless a ban, a limit or the game refuses. id names the login.
func (s *Service) askToLogIn(ctx context.Context, who Identity, id string) error {
	stored, err := s.vault.Get(ctx, who.Player)
	if err != nil && !errors.Is(err, store.ErrNotFound) && !store.Transient(err) {
		return err
	}
	_, err = s.callAccount(ctx, who.Account, &pb.AccountCall{
		Kind: pb.AccountCall_LOGIN, Id: id, Stored: err == nil && !stored.Erasing, Login: &pb.Connection{Claims: who.Claims},
		Character: &pb.AccountCharacter{Player: who.Player, Character: who.Character, Name: who.Name},
	})
	return err
}

// Characters lists an account's characters, without those that are being erased. It disturbs no session.
func (s *Service) Characters(ctx context.Context, account string) ([]*pb.AccountCharacter, error) {
	answer, err := s.readWholeAccount(ctx, account)
	if err != nil {
		return nil, err
	}
	if ban := answer.Account.GetBan(); ban != nil {
		return nil, entity.ErrBanned(ban)
	}
	var characters []*pb.AccountCharacter
	for _, listed := range answer.Account.GetCharacters() {
		if listed.Erasure == "" {
			characters = append(characters, listed)
		}
	}
	return characters, nil
}

// DeleteCharacter erases one character at its owner's wish. The game may refuse, and may delay its logout.
func (s *Service) DeleteCharacter(ctx context.Context, account, player string) error {
	if err := s.completeList(ctx, account); err != nil {
		return err
	}
	_, err := s.order(ctx, account, &pb.AccountCall{Kind: pb.AccountCall_DELETE, Character: &pb.AccountCharacter{Player: player}})
	return err
}
