package shard

import (
	"fmt"

	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/refusal"
)

const (
	// maxWaking bounds the entities that are being read from the shelf.
	maxWaking = 128
	// maxAwake bounds a shard's keyed residents. What comes for others waits until some rest.
	maxAwake = 16384
	// maxInvocations bounds the services' calls that wait for one entity to wake.
	maxInvocations = 16
)

// waking brings entities from the shelf. It keeps no queue: a parcel or an alarm that finds no room asks again.
type waking struct {
	shard *Shard
	// underWay holds the addresses that are being read, each with the services' calls that wait for it.
	underWay map[string][]invocation
	// failed holds those that could not be woken in this second.
	failed map[string]bool
}

// invocation is a service's call, and where its answer goes.
type invocation struct {
	call    *pb.HolderCall
	replyTo string
}

// begin reports whether an entity that is not awake is being woken.
func (w *waking) begin(address *pb.Address) bool {
	s, name := w.shard, entity.FormatAddress(address)
	if _, begun := w.underWay[name]; begun {
		return true
	}
	if w.failed[name] || len(w.underWay) == maxWaking || len(s.awake)+len(w.underWay) >= maxAwake {
		return false
	}
	w.underWay[name] = nil
	s.effects.Touches = append(s.effects.Touches, address)
	return true
}

func (w *waking) touched(found *pb.Shelved, err error) {
	s, name := w.shard, entity.FormatAddress(found.Address)
	waiting := w.underWay[name]
	delete(w.underWay, name)
	s.editQuietly(found.Address.Type, func() {
		if err != nil || !w.takeIn(found) {
			w.failed[name] = true
		}
	})
	for _, i := range waiting {
		s.answer(i.call, i.replyTo)
	}
	s.Parcels.DeliverNow()
}

// takeIn makes a resident of what the shelf holds, and reports whether it could.
func (w *waking) takeIn(found *pb.Shelved) bool {
	s := w.shard
	if len(found.Entity) == 0 {
		id := s.NewID()
		if id != 0 {
			tenantOf(s.AddEmpty(id, found.Address)).stored = describe(found.Sequence, nil)
		}
		return id != 0
	}
	e, err := entity.Decode(found.Entity)
	if err == nil && entity.FormatAddress(e.Address()) != entity.FormatAddress(found.Address) {
		err = fmt.Errorf("its place on the shelf holds %q", entity.FormatAddress(e.Address()))
	}
	if err != nil {
		s.Hooks.Fail(0, found.Address.Type, "wake", fmt.Errorf("key %q: %w", found.Address.Key, err))
		return false
	}
	r := s.Add(e)
	s.Resting--
	s.effects.Woken++
	tenantOf(r).stored = describe(found.Sequence, found.Entity)
	s.Journal.MarkUnsaved(r, entity.ChangedDurable)
	s.Hooks.BringToLife(r)
	s.Hooks.Reload(r)
	return true
}

// Call is Tickets.Call, except that an Invoke or a Command first waits for its entity to wake.
func (s *Shard) Call(call *pb.HolderCall, replyTo string) {
	if outcomes := call.GetOutcomes(); outcomes != nil {
		s.commands.answerEarly(outcomes.Replies)
		return
	}
	if address := s.neededFor(call); address != nil {
		name := entity.FormatAddress(address)
		if s.awake[name] == nil && s.waking.begin(address) && len(s.waking.underWay[name]) < maxInvocations {
			s.waking.underWay[name] = append(s.waking.underWay[name], invocation{call, replyTo})
			return
		}
	}
	s.answer(call, replyTo)
	if call.GetCommand() != nil {
		s.Parcels.DeliverNow()
	}
}

// neededFor returns the entity of this shard that a call is for, or nil.
func (s *Shard) neededFor(call *pb.HolderCall) *pb.Address {
	if command := call.GetCommand(); command != nil {
		if page, _ := entity.ReceiptOf(s.Shards, command.IdempotencyKey); s.holds(page) {
			return page
		}
	} else if address := call.GetInvoke().GetAddress(); address != nil && s.checkAddress(address) == nil {
		return address
	}
	return nil
}

func (s *Shard) holds(address *pb.Address) bool {
	return entity.ShardOf(s.Shards, address).Area == s.ID
}

func (s *Shard) answer(call *pb.HolderCall, replyTo string) {
	if command := call.GetCommand(); command != nil {
		s.commands.take(command, replyTo)
	} else {
		s.Tickets.Call(call, replyTo)
	}
}

// checkAddress refuses an address from outside that this shard must not wake.
func (s *Shard) checkAddress(address *pb.Address) error {
	if kind := s.Rules.Types[address.GetType()]; kind == nil || !kind.Keyed {
		return refusal.New(refusal.NotFound, "the game has no keyed type %q", address.GetType())
	}
	if err := entity.CheckKey(address.Type, address.Key); err != nil {
		return err
	}
	if !s.holds(address) {
		return refusal.New(refusal.NotHere, "that %s belongs to another shard", address.Type)
	}
	return nil
}

func (s *Shard) invoke(call *pb.Invoke, answer *pb.HolderAnswer) (err error) {
	if err := s.checkAddress(call.Address); err != nil {
		return err
	}
	t := s.awake[entity.FormatAddress(call.Address)]
	if t == nil {
		return refusal.New(refusal.Unavailable, "that %s cannot be woken just now", call.Address.Type)
	}
	if call.Account != nil {
		answer.Account, err = s.callAccount(t, call.Account)
	} else {
		answer.Data, err = s.Calls.Invoke(&t.Resident, call.Name, call.Data)
	}
	return err
}
