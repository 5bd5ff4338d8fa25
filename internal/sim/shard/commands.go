package shard

import (
	"cmp"
	"crypto/sha256"
	"encoding/base64"
	"fmt"

	"github.com/areamesh/areamesh/internal/base/jsonvalue"
	"github.com/areamesh/areamesh/internal/control/migration"
	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/sim/holder"
)

const (
	// maxUnderWay bounds the commands of one shard that wait for their outcomes.
	maxUnderWay = 16384
	// maxAskers bounds those who wait for one command. The earliest is forgotten, and has to ask again.
	maxAskers = 4
)

// commands takes the backend's commands. One journal entry makes a receipt and a call from its page, and another
// consumes the reply and notes it there. So a key sets one call going, whoever sends it and however often.
type commands struct {
	shard *Shard
	// waiting holds where the outcome of each command is to go, by its receipt's row. It is not stored.
	waiting map[string][]string
}

// take answers a service's call, now or once the command has an outcome.
func (cm *commands) take(command *pb.Command, replyTo string) {
	s := cm.shard
	if s.Tickets.Backlogged() {
		return
	}
	address, row := entity.ReceiptOf(s.Shards, command.IdempotencyKey)
	switch found, err := cm.findOrBegin(command, address, row); {
	case err != nil:
		s.Tickets.AnswerOnceSaved(replyTo, migration.Refused(err))
	case found.hasOutcome():
		s.Tickets.AnswerOnceSaved(replyTo, answerFrom(found))
	case len(cm.waiting) < maxUnderWay || cm.waiting[row] != nil:
		askers := append(cm.waiting[row], replyTo)
		cm.waiting[row] = askers[max(0, len(askers)-maxAskers):]
	}
}

func (cm *commands) findOrBegin(command *pb.Command, address *pb.Address, row string) (*receipt, error) {
	s := cm.shard
	page := s.awake[entity.FormatAddress(address)]
	if page == nil {
		return nil, refusal.New(refusal.Unavailable, "the command's receipt cannot be read just now")
	}
	s.resting.use(page)
	found, err := readReceipt(page, row)
	switch {
	case err != nil:
		return nil, refusal.New(refusal.Internal, "%v", err)
	case found == nil:
		// The call's migration or its outcome will ask for an entry.
		s.Journal.Unhurried(func() { found, err = cm.begin(command, page, row) })
		return found, err
	case found.Of != fingerprint(command):
		return nil, refusal.New(refusal.KeyReused, "this idempotency key was used for a command with another name, addressee or data")
	}
	return found, nil
}

// fingerprint does not depend on the order of the data's fields, nor on its spaces.
func fingerprint(command *pb.Command) string {
	digest := sha256.Sum256(fmt.Appendf(nil, "%q %q %d %s",
		command.Name, entity.FormatAddress(command.Address), command.Entity, jsonvalue.Canonical(command.Data)))
	return base64.RawURLEncoding.EncodeToString(digest[:12])
}

func (cm *commands) begin(command *pb.Command, page *tenant, row string) (*receipt, error) {
	s := cm.shard
	if err := cmp.Or(checkHandled(s.Rules, command), cm.checkRoom(page)); err != nil {
		return nil, err
	}
	id, err := s.Hooks.NewID()
	if err != nil {
		return nil, refusal.New(refusal.Busy, "%v", err)
	}
	made := &receipt{At: s.Clock.UnixMs() / 1000, Of: fingerprint(command)}
	if err := s.tally.reserve(made.At, cmp.Or(command.MaxReceipts, entity.DefaultMaxReceipts)); err != nil {
		return nil, err
	}
	s.writeReceipt(page, row, made)
	s.Parcels.SpawnWithID(id, &pb.Parcel{
		Kind: pb.Parcel_CALL, Name: command.Name, Data: command.Data, To: command.Entity, Address: command.Address,
		From: page.AsSender(), HearsAnswer: true, HearsRefusal: true, Command: &pb.CommandTag{Receipt: row, Trace: command.Trace},
	}, page.Entity)
	s.Hooks.Flush()
	return made, nil
}

func (cm *commands) checkRoom(page *tenant) error {
	if max(len(cm.waiting), cm.shard.Parcels.Len()) >= maxUnderWay {
		return refusal.New(refusal.Busy, "a shard has %d commands and messages under way, which is its limit", maxUnderWay)
	}
	if page.Size() >= maxPageBytes {
		return refusal.New(refusal.ReceiptsFull, "the page for this key's receipt holds its limit of %d KiB; give commands smaller answers", maxPageBytes>>10)
	}
	return nil
}

// checkHandled refuses a command that no hook could take, so that a mistake uses up no key.
func checkHandled(rules *entity.Rules, command *pb.Command) error {
	takesIt := func(kind *entity.Type) bool { return entity.Named(kind.Commands, command.Name) != nil }
	address := command.Address
	if address == nil {
		if command.Entity == 0 || entity.IsKeyedID(command.Entity) {
			return refusal.New(refusal.Invalid, "%d is not the id of an entity in a room; a keyed entity is reached by its type and key", command.Entity)
		}
		for _, kind := range rules.Types {
			if takesIt(kind) {
				return nil
			}
		}
		return refusal.New(refusal.NoHandler, "the game has no command %q", command.Name)
	}
	kind := rules.Types[address.Type]
	if kind == nil || !kind.Keyed && kind.Name != entity.PlayerType {
		return refusal.New(refusal.NotFound, "the game has no keyed type %q", address.Type)
	}
	if !takesIt(kind) {
		return refusal.New(refusal.NoHandler, "a %s takes no command %q", kind.Name, command.Name)
	}
	return entity.CheckKey(address.Type, address.Key)
}

// answerEarly tells those who wait of replies that are saved elsewhere, and will come.
func (cm *commands) answerEarly(replies []*pb.Parcel) {
	for _, reply := range replies {
		var future receipt
		future.setOutcome(reply, 0)
		row := reply.Command.GetReceipt()
		for _, replyTo := range cm.waiting[row] {
			cm.shard.Tickets.AnswerNow(replyTo, answerFrom(&future))
		}
		delete(cm.waiting, row)
	}
}

// finish notes a command's outcome, and tells those who wait.
func (cm *commands) finish(page *tenant, reply *pb.Parcel) {
	s, row := cm.shard, reply.Command.Receipt
	found, _ := readReceipt(page, row)
	if found == nil {
		// Only damage can have taken it, and the outcome still keeps the key from being used again.
		found = &receipt{}
	}
	var answer *pb.HolderAnswer
	if why := reply.Reason; holder.FreesKey(reply) {
		s.tally.add(hourOf(found.At), -1)
		s.writeReceipt(page, row, nil)
		answer = migration.Refused(refusal.New(why.Code, "%s", why.Message))
	} else {
		found.setOutcome(reply, s.Clock.UnixMs()/1000)
		s.writeReceipt(page, row, found)
		answer = answerFrom(found)
	}
	s.resting.use(page)
	for _, replyTo := range cm.waiting[row] {
		s.Tickets.AnswerOnceSaved(replyTo, answer)
	}
	delete(cm.waiting, row)
}

func (r *receipt) setOutcome(reply *pb.Parcel, now int64) {
	r.At = now
	switch why := reply.Reason; {
	case why == nil:
		r.Answer = reply.Answer
	case refusal.InvitesRetry(why.Code):
		r.Code = refusal.Failed
		r.Message = fmt.Sprintf("the command was passed on, and that came to %s: %s", why.Code, why.Message)
	default:
		r.Code = cmp.Or(why.Code, refusal.Unknown)
		r.Message = why.Message
	}
}

func answerFrom(r *receipt) *pb.HolderAnswer {
	outcome := &pb.CommandOutcome{Answer: r.Answer}
	if r.Code != "" {
		outcome.Refusal = &pb.Reason{Code: r.Code, Message: r.Message}
	}
	return &pb.HolderAnswer{Outcome: outcome}
}
