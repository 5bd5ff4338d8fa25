package login

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/base/oneline"
	"github.com/areamesh/areamesh/internal/base/task"
	"github.com/areamesh/areamesh/internal/control/catalog"
	"github.com/areamesh/areamesh/internal/control/vault"
	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/storage/store"
)

// Release 0.1 had no accounts, but it stored each character's with its entity. So session goes through the vault
// once in a world's life, and lists every character under its account. A login lists its own, and need not wait for that.

const (
	listingKey = "accounts"
	// These start the keys of the characters that could not be listed. The player id follows, and the value is the name.
	// One that is away was in an area, which is asked later. One that is ownerless never entered the world, and so
	// names no account, or it does not fit its account's list.
	unlistedPrefix  = "unlisted."
	awayPrefix      = unlistedPrefix + "away."
	ownerlessPrefix = unlistedPrefix + "ownerless."

	// listingStep is how many characters are listed between two notes of the progress.
	listingStep = 256
	maxListers  = 64
	// listingLease is how long one copy of the service has for a step. The others leave the work to it meanwhile.
	listingLease = 8 * time.Second
	listingRetry = time.Second
)

// listing is this copy's part in that work.
type listing struct {
	// turn keeps upkeep and requests from working on the same page.
	turn task.Lock
	done atomic.Bool
}

var errListing = refusal.New(refusal.Unavailable, "the characters of release 0.1 are still being listed under their accounts")

// listOldCharacters is upkeep, which ends when nothing is left to do.
func (s *Service) listOldCharacters(ctx context.Context) {
	for s.finishListing(ctx) != nil || s.listAllAway(ctx) != nil {
		if task.Sleep(ctx, listingRetry) != nil {
			return
		}
	}
}

// listAllAway goes on past a character whose area does not answer.
func (s *Service) listAllAway(ctx context.Context) (failure error) {
	var after uint64
	for {
		page, more, err := s.node.Store.Players.Page(ctx, awayPrefix+"*", after)
		failure = cmp.Or(failure, err, eachLive(ctx, page, func(entry store.Entry) error { return s.listAway(ctx, entry) }))
		if !more {
			return failure
		}
		after = page[len(page)-1].Revision
	}
}

// eachLive works on the entries of a page that are no tombstones.
func eachLive(ctx context.Context, page []store.Entry, work func(store.Entry) error) error {
	listers := task.Group{Limit: maxListers}
	for _, entry := range page {
		if !entry.Deleted {
			listers.Go(ctx, func() error { return work(entry) })
		}
	}
	return listers.Wait(ctx)
}

// finishListing returns nil once every character is listed or has an unlisted key. Until then it does the work, unless another copy is at it.
func (s *Service) finishListing(ctx context.Context) error {
	for !s.listing.done.Load() {
		if s.listing.turn.Acquire(ctx) != nil {
			return errListing
		}
		err := s.listNextPage(ctx)
		s.listing.turn.Release()
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *Service) listNextPage(ctx context.Context) error {
	progress, err := s.editListing(ctx, func(*pb.AccountListing) {})
	if err != nil || progress.Done {
		return err
	}
	// A character that is written meanwhile moves to a later page.
	page, more, err := s.node.Store.Players.Page(ctx, vault.KeyPrefix+"*", progress.Revision)
	if err != nil {
		return err
	}
	for some := range slices.Chunk(page, listingStep) {
		progress, err = s.listSome(ctx, some, time.UnixMilli(progress.UntilUnixMs))
		if err != nil {
			return err
		}
	}
	if len(page) > 0 {
		s.node.Log.Info("characters have been listed under their accounts", "characters", len(page), "more", more)
	}
	_, err = s.editListing(ctx, func(p *pb.AccountListing) { p.Done = !more })
	return err
}

// listSome stops when its lease ends. Later it could list a character that has been erased since another copy finished the work.
func (s *Service) listSome(ctx context.Context, some []store.Entry, leaseEnd time.Time) (*pb.AccountListing, error) {
	leased, cancel := task.WithTimeout(ctx, leaseEnd.Sub(s.node.Clock.Now()))
	defer cancel()
	if err := eachLive(leased, some, func(entry store.Entry) error { return s.listStored(leased, entry) }); err != nil {
		return nil, refusal.New(refusal.Unavailable, "%v: %v", errListing, err)
	}
	return s.editListing(ctx, func(p *pb.AccountListing) { p.Revision = some[len(some)-1].Revision })
}

// editListing changes the stored progress and takes the lease, unless the work is done or another copy has that.
func (s *Service) editListing(ctx context.Context, edit func(*pb.AccountListing)) (progress *pb.AccountListing, err error) {
	_, err = store.Update(ctx, s.node.Store.Players, listingKey, func(current store.Entry) (_ []byte, err error) {
		progress, err = catalog.Decode[pb.AccountListing](current)
		switch {
		case err != nil || progress.Done:
			return nil, err
		case progress.Process != s.node.ID && s.node.Clock.Now().UnixMilli() < progress.UntilUnixMs:
			return nil, errListing
		}
		progress.Process = s.node.ID
		progress.UntilUnixMs = s.node.Clock.Now().Add(listingLease).UnixMilli()
		edit(progress)
		return proto.Marshal(progress)
	})
	if err == nil && progress.Done {
		s.listing.done.Store(true)
	}
	return progress, err
}

func (s *Service) listStored(ctx context.Context, entry store.Entry) error {
	player := strings.TrimPrefix(entry.Key, vault.KeyPrefix)
	character, err := vault.Decode(entry)
	switch {
	case err != nil:
		s.node.Log.Error("a character that cannot be read is listed under no account", "error", err)
		return nil
	case character.Erasing:
		return nil
	case len(character.Resting) == 0:
		return s.noteUnlisted(ctx, awayPrefix+player, character.Name)
	}
	return s.listEntity(ctx, player, character.Name, character.Resting[0])
}

// listEntity lists a character under the account that its encoded entity names.
func (s *Service) listEntity(ctx context.Context, player, name string, encoded []byte) error {
	if account := accountIn(encoded); account != "" {
		if err := s.adopt(ctx, account, player, name); refusal.Code(err) != refusal.TooManyCharacters {
			return err
		}
	}
	return s.noteUnlisted(ctx, ownerlessPrefix+player, name)
}

// accountIn returns "" if an encoded character names no account.
func accountIn(encoded []byte) string {
	e, err := entity.Decode(encoded)
	if err != nil {
		return ""
	}
	return e.Player.GetConnection().GetAccount()
}

func (s *Service) noteUnlisted(ctx context.Context, key, name string) error {
	_, err := store.Update(ctx, s.node.Store.Players, key, func(store.Entry) ([]byte, error) { return append([]byte{}, name...), nil })
	return err
}

func (s *Service) listAway(ctx context.Context, entry store.Entry) error {
	player := strings.TrimPrefix(entry.Key, awayPrefix)
	character, err := s.vault.Get(ctx, player)
	var entities [][]byte
	if err == nil && !character.Erasing {
		entities, err = s.entitiesOf(ctx, character)
	}
	if err == nil && len(entities) > 0 {
		err = s.listEntity(ctx, player, string(entry.Value), entities[0])
	}
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return err
	}
	return s.removeKey(ctx, entry.Key)
}

// slotOf tells from a character's stored name whether it is an account's, and how a login chooses it. Release 0.1
// made a player id of the account and the login's field "character", and stored that field as the name unless it was empty.
func slotOf(account, player, name string) (slot string, belongs bool) {
	if Digest(account, name) == player {
		return name, true
	}
	return "", Digest(account, "") == player
}

func (s *Service) adopt(ctx context.Context, account, player, name string) error {
	slot, _ := slotOf(account, player, name)
	character := &pb.AccountCharacter{Player: player, Character: slot, Name: oneline.Clean(name)}
	_, err := s.callAccount(ctx, account, &pb.AccountCall{Kind: pb.AccountCall_ADOPT, Character: character})
	return err
}

// completeList makes an account list all the characters that fit its list.
func (s *Service) completeList(ctx context.Context, account string) error {
	_, err := s.adoptUnlisted(ctx, account)
	return err
}

// adoptUnlisted is completeList, and also reports whether any character did not fit.
func (s *Service) adoptUnlisted(ctx context.Context, account string) (overflows bool, err error) {
	if err := persist(ctx, s.finishListing); err != nil {
		return false, err
	}
	unlisted, err := s.node.Store.Players.List(ctx, unlistedPrefix+">")
	if err != nil {
		return false, err
	}
	for _, entry := range unlisted {
		player, name := entry.Key[strings.LastIndexByte(entry.Key, '.')+1:], string(entry.Value)
		if _, belongs := slotOf(account, player, name); !belongs {
			continue
		}
		err := s.adopt(ctx, account, player, name)
		if refusal.Code(err) == refusal.TooManyCharacters {
			return true, nil
		}
		if err == nil {
			err = s.removeKey(ctx, entry.Key)
		}
		if err != nil {
			return false, err
		}
	}
	return false, nil
}

// readWholeAccount is readAccount for a caller who needs every character.
func (s *Service) readWholeAccount(ctx context.Context, account string) (*pb.AccountAnswer, error) {
	if err := s.completeList(ctx, account); err != nil {
		return nil, err
	}
	return s.readAccount(ctx, account)
}
