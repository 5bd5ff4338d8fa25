package login

import (
	"context"
	"errors"
	"slices"

	"github.com/areamesh/areamesh/internal/base/task"
	"github.com/areamesh/areamesh/internal/control/migration"
	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/storage/store"
)

// Each step of an erasure may be repeated, and removes nothing that a repeat of an earlier step needs.
// docs/architecture.md lists them.

// erasedAtOnce is how many characters go through the steps together.
const erasedAtOnce = 16

var errOvertaken = errors.New("another copy of the service has erased the character")

// doomed is a character that its account has marked for erasure.
type doomed struct {
	listed *pb.AccountCharacter
	// record is what the vault has. It is nil if another copy of the service has done all the work.
	record *pb.Character
}

// erase removes the marked characters, and then the account itself if that is marked.
func (s *Service) erase(ctx context.Context, account string, state *pb.Account) error {
	var all []*doomed
	for _, listed := range state.GetCharacters() {
		if listed.Erasure != "" {
			all = append(all, &doomed{listed: listed})
		}
	}
	for some := range slices.Chunk(all, erasedAtOnce) {
		if err := s.eraseCharacters(ctx, account, some, byOperator(state)); err != nil {
			return err
		}
	}
	if id := state.GetErasure(); id != "" {
		if _, err := s.callAccount(ctx, account, &pb.AccountCall{Kind: pb.AccountCall_CLEAR, Id: id}); err != nil {
			return err
		}
	}
	return s.dropOldCopies(ctx, account)
}

func (s *Service) eraseCharacters(ctx context.Context, account string, all []*doomed, kicked bool) error {
	err := forEach(ctx, all, func(d *doomed) error { return s.endLife(ctx, account, d, kicked) })
	if err != nil {
		return err
	}
	all = slices.DeleteFunc(all, func(d *doomed) bool { return d.record == nil })
	if err := s.awaitMigrations(ctx, all); err != nil {
		return err
	}
	if err := s.checkpointJournals(ctx, all); err != nil {
		return err
	}
	return forEach(ctx, all, func(d *doomed) error { return s.forget(ctx, account, d) })
}

func forEach(ctx context.Context, all []*doomed, step func(*doomed) error) error {
	var steps task.Group
	for _, d := range all {
		steps.Go(ctx, func() error { return step(d) })
	}
	return steps.Wait(ctx)
}

// isDoomed asks the account whether its mark is still there. Until that goes, no new character can have the player id.
func (s *Service) isDoomed(ctx context.Context, account string, d *doomed) (bool, error) {
	answer, err := s.readAccount(ctx, account)
	return entity.ListedCharacter(answer.GetAccount(), d.listed.Player).GetErasure() == d.listed.Erasure, err
}

// endLife takes a character to the vault, and from there to a shard, which removes it.
func (s *Service) endLife(ctx context.Context, account string, d *doomed, kicked bool) error {
	player := d.listed.Player
	stillDoomed := func() error {
		marked, err := s.isDoomed(ctx, account, d)
		if err == nil && !marked {
			return errOvertaken
		}
		return err
	}
	var backoff task.Backoff
	for {
		// This write is also the proof that what is read is current.
		record, err := s.vault.MarkErasing(ctx, player, stillDoomed)
		switch {
		case errors.Is(err, errOvertaken):
			return nil
		case err != nil:
			return err
		case record.Erased:
			d.record = record
			return s.config.DeleteRooms(ctx, player)
		}
		err = s.moveTowardsErasure(ctx, player, record, kicked)
		if err == nil {
			continue
		}
		if !refusal.PassingOrOffline(err) && refusal.Code(err) != refusal.LogoutDelayed || backoff.Wait(ctx) != nil {
			return err
		}
		if backoff.AtLongest() {
			_ = s.vault.SettleTickets(ctx, player, record)
		}
	}
}

func (s *Service) moveTowardsErasure(ctx context.Context, player string, record *pb.Character, kicked bool) error {
	if len(record.Resting) == 0 {
		source := sourceOf(record)
		source.Kicked = kicked
		return s.migrate(ctx, &pb.Migration{Cause: migration.CauseLogout, Target: &pb.Holder{Vault: player}, Sources: []*pb.Source{source}})
	}
	shard, err := s.shardOf(&pb.Address{Type: entity.PlayerType, Key: player})
	if err != nil {
		return err
	}
	source := &pb.Source{Holder: &pb.Holder{Vault: player}, Entities: []uint64{record.Entity}, Players: 1, Erases: true}
	return s.migrate(ctx, &pb.Migration{Cause: migration.CauseErase, Target: shard, Sources: []*pb.Source{source}})
}

// awaitMigrations waits until no record names the characters. Such a record holds their state, and cannot be finished without their keys.
func (s *Service) awaitMigrations(ctx context.Context, all []*doomed) error {
	return persist(ctx, func(ctx context.Context) error {
		entries, err := s.node.Store.Migrations.List(ctx, "")
		for _, entry := range entries {
			m, undecodable := migration.Decode(entry)
			if undecodable == nil && slices.ContainsFunc(all, func(d *doomed) bool { return d.isNamedBy(m) }) {
				return refusal.New(refusal.Busy, "migration %s of the character is not settled yet", entry.Key)
			}
		}
		return err
	})
}

func (d *doomed) isNamedBy(m *pb.Migration) bool {
	if m.Status != pb.Migration_COMMITTED {
		// It holds no state, and goes without any holder's answer.
		return false
	}
	names := []string{d.listed.Player}
	for _, id := range append([]uint64{d.record.Entity}, d.record.Carried...) {
		names = append(names, migration.VaultOf(id))
	}
	return slices.Contains(names, m.Target.GetVault()) || slices.ContainsFunc(m.Sources, func(source *pb.Source) bool {
		isTraveller := func(t *pb.Traveller) bool { return t.Player == d.listed.Player }
		return slices.Contains(names, source.Holder.GetVault()) || slices.ContainsFunc(source.Release.GetTravellers(), isTraveller)
	})
}

// forget removes the keys that name a character, and then its entry in the account, which frees its player id.
func (s *Service) forget(ctx context.Context, account string, d *doomed) error {
	player := d.listed.Player
	// A name's key may be that of a new character, if this copy of the service is late.
	stillDoomed := func(store.Entry) (bool, error) { return s.isDoomed(ctx, account, d) }
	// The record's name and the account's differ if a rename was cut short.
	for _, name := range slices.Compact([]string{d.record.Name, d.listed.Name}) {
		if err := store.RemoveIf(ctx, s.node.Store.Players, namePrefix(name)+player, []byte(player), stillDoomed); err != nil {
			return err
		}
	}
	if err := errors.Join(s.removeKey(ctx, awayPrefix+player), s.removeKey(ctx, ownerlessPrefix+player)); err != nil {
		return err
	}
	if err := s.vault.Forget(ctx, player, d.record); err != nil {
		return err
	}
	err := s.endSession(ctx, account, func(session *pb.Session) bool {
		return session.GetPlayer() == player && session.Stage == pb.Session_LEAVING
	})
	if err != nil {
		return err
	}
	_, err = s.callAccount(ctx, account, &pb.AccountCall{Kind: pb.AccountCall_UNLIST, Id: d.listed.Erasure, Character: &pb.AccountCharacter{Player: player}})
	return err
}
