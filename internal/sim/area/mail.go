package area

import (
	"errors"
	"fmt"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/geo"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/refusal"
)

const (
	// letterMs is how long a letter looks for its addressee, wherever its sender takes it. It outlasts a
	// failover, and starts again after an outage.
	letterMs = 10_000
	// clockShift makes room in a letter's number, below the millisecond of its sending, for a count.
	clockShift = 10
	// quietTries of a letter pass before the area checks that it can reach NATS.
	quietTries = 4
	// maxLetters bounds the letters without a receipt, and those waiting for the next tick.
	maxLetters = 1 << 16
	mailBytes  = 256 << 10
	// keptRemovals is how many removed entities the area can vouch for being gone.
	keptRemovals = 4096
)

// postOffice delivers messages once and in order. Letters to residents take the same tick as
// letters to other areas would at best, so that a game does not depend on where borders run.
type postOffice struct {
	letters []*posted
	mail    []*pb.Mail
	// desk stands in for the area when a message is addressed to it.
	desk *resident
	// removedLately is a ring of ids, and wasRemoved the same as a set.
	removedLately []uint64
	wasRemoved    map[uint64]bool
}

type posted struct {
	*pb.Letter
	sendAt uint64
	tries  int
	// travelled is set once another area may have a copy, so that the addressee must watch for repeats.
	travelled, done bool
}

// Mail is mail for one area, or with To empty, for every area of the world.
type Mail struct {
	To    string
	Mail  *pb.Mail
	bytes int
}

type letterKey struct {
	from, to uint64
	area     string
}

func keyOf(l *pb.Letter) letterKey { return letterKey{l.From.GetId(), l.To, l.ToArea} }

func sentAt(l *pb.Letter) (unixMs int64) { return int64(l.Number >> clockShift) }

func (a *Area) send(from *entity.Entity, letter *pb.Letter) {
	if letter.To == 0 && geo.AreaByID(a.Map, letter.ToArea) == nil {
		for _, area := range a.Map.Areas {
			if area.State != pb.MapArea_ACTIVE || letter.ToArea != "" && letter.ToArea != area.Name {
				continue
			}
			one := proto.CloneOf(letter)
			one.ToArea = area.Id
			a.send(from, one)
		}
		return
	}
	letter.From, letter.Number = a.describeSender(from), a.nextNumber(from)
	a.post(letter, false)
}

// nextNumber numbers a letter or a journey. It is taken from the clock, so that a sender whose
// count was lost in a failover does not repeat one.
func (a *Area) nextNumber(from *entity.Entity) uint64 {
	from.LastLetter = max(from.LastLetter+1, uint64(a.time())<<clockShift)
	return from.LastLetter
}

func (a *Area) describeSender(e *entity.Entity) *pb.Sender {
	sender := e.AsSender()
	sender.Area = a.name()
	return sender
}

func (a *Area) post(letter *pb.Letter, travelled bool) {
	if len(a.letters) == maxLetters {
		a.fail(letter.From.Id, letter.From.Type, "send "+letter.Name, errors.New("the area has too many undelivered messages; this one is dropped"))
		return
	}
	a.letters = append(a.letters, &posted{Letter: letter, travelled: travelled})
}

// lettersFrom returns what a migrating sender takes along. The area goes on sending it, too.
func (a *Area) lettersFrom(id uint64) (letters []*posted, bytes int) {
	const mostBytes = 256 << 10
	for _, l := range a.letters {
		if l.From.Id == id && !l.done && bytes < mostBytes {
			letters, bytes = append(letters, l), bytes+proto.Size(l.Letter)+8
		}
	}
	return letters, bytes
}

// repost takes on an arrival's letters, but for those that the area is still sending from its last stay.
func (a *Area) repost(r *resident) {
	if len(r.Outbox) == 0 {
		return
	}
	sending := map[uint64]bool{}
	for _, l := range a.letters {
		if l.From.Id == r.ID {
			sending[l.Number] = true
		}
	}
	for _, letter := range r.Outbox {
		// Older ones have been in the vault, and the area that they were sent from has seen to them.
		if letter.From != nil && !sending[letter.Number] && a.time()-sentAt(letter) <= letterMs {
			a.post(letter, true)
		}
	}
}

// receiveMail takes another area's letters and receipts, for the next tick.
func (a *Area) receiveMail(mail *pb.Mail) {
	// A host that was cut off can still have mail in its socket when it is replaced.
	if len(mail.Letters) > 0 && mail.Epoch < geo.AreaByID(a.Map, mail.Origin.GetArea()).GetEpoch() {
		return
	}
	if mail.Origin.GetArea() != a.ID && len(a.mail) < maxLetters && (len(mail.Receipts) > 0 || slices.ContainsFunc(mail.Letters, a.concerns)) {
		a.mail = append(a.mail, mail)
	}
}

func (a *Area) concerns(l *pb.Letter) bool { return a.addressee(l) != nil || a.wasRemoved[l.To] }

func (a *Area) addressee(l *pb.Letter) *resident {
	if l.ToArea == a.ID {
		return a.desk
	}
	return a.residents[l.To]
}

func (a *Area) deliverMail() {
	// What is sent from here on waits for the next tick.
	own := a.letters
	receipts := map[[3]uint64]bool{}
	for _, mail := range a.mail {
		for _, l := range mail.Letters {
			if gone := a.addressee(l) == nil && a.removedForGood(l.To); gone || l.From != nil && a.deliver(l, true) {
				m := a.mailTo(mail.Origin.GetArea(), 32)
				m.Receipts = append(m.Receipts, &pb.Receipt{From: l.From.GetId(), To: l.To, Number: l.Number, Gone: gone})
			}
		}
		for _, receipt := range mail.Receipts {
			if receipt.Number == 0 {
				a.located(receipt, mail.Origin)
			} else {
				receipts[[3]uint64{receipt.From, receipt.To, receipt.Number}] = true
			}
		}
	}
	a.mail = nil
	previous := map[letterKey]uint64{}
	for _, l := range own {
		received := receipts[[3]uint64{l.From.Id, l.To, l.Number}]
		l.done = received || a.waitedMs(sentAt(l.Letter)) > letterMs
		if l.done {
			continue
		}
		key := keyOf(l.Letter)
		l.After = previous[key]
		if l.After >= l.Number {
			l.After = 0
		}
		if a.addressee(l.Letter) != nil {
			l.done = a.deliver(l.Letter, l.travelled)
		} else if l.done = a.wasRemoved[l.To]; !l.done && a.tick >= l.sendAt {
			a.dispatch(l)
		}
		if !l.done {
			previous[key] = max(previous[key], l.Number)
		}
	}
	a.letters = slices.DeleteFunc(a.letters, func(l *posted) bool { return l.done })
}

// dispatch tries the ghost's area first, and then every area.
func (a *Area) dispatch(l *posted) {
	to := l.ToArea
	if g := a.ghosts[l.To]; g != nil && l.tries == 0 {
		to = g.owner()
	}
	m := a.mailTo(to, proto.Size(l.Letter))
	m.Letters = append(m.Letters, proto.CloneOf(l.Letter))
	if l.tries >= quietTries {
		// If this append stalls, the silence is an outage, and does not count against the letter.
		a.urgent = true
	}
	l.travelled, l.sendAt, l.tries = true, a.tick+a.ticks(0.1)<<min(l.tries, 3), l.tries+1
}

func (a *Area) mailTo(area string, bytes int) *pb.Mail {
	i := slices.IndexFunc(a.effects.Mail, func(m Mail) bool { return m.To == area && m.bytes < mailBytes })
	if i < 0 {
		i = len(a.effects.Mail)
		a.effects.Mail = append(a.effects.Mail, Mail{To: area, Mail: &pb.Mail{Origin: a.address(), Epoch: a.Epoch}})
	}
	a.effects.Mail[i].bytes += bytes
	return a.effects.Mail[i].Mail
}

func (a *Area) address() *pb.Holder { return &pb.Holder{Area: a.ID, Room: a.Map.Room} }

// deliver reports whether the letter is dealt with: applied now or before.
func (a *Area) deliver(l *pb.Letter, mayRepeat bool) bool {
	r := a.addressee(l)
	if r == nil || r.frozen || r.Hidden() && !l.Probe {
		return false
	}
	if l.Probe {
		return true
	}
	last, known := lastHeard(r.Heard, l.From.Id)
	if l.Number <= last {
		return true
	}
	if forgotten, _ := lastHeard(r.Heard, forgottenSenders); mayRepeat && !known && l.Number <= forgotten {
		a.fail(r.ID, r.Type, "message "+l.Name, errTooLate)
		return true
	}
	if l.After > last {
		return false
	}
	if mayRepeat {
		a.noteHeard(r, l)
	}
	if l.Event != nil {
		a.emit(r.Entity, entity.ToSelf, l.Event)
	} else {
		a.handleLetter(r, l)
	}
	return true
}

// handleLetter runs the hook of a plain message. Its sender hears of no outcome, so one that is lost is reported.
func (a *Area) handleLetter(r *resident, l *pb.Letter) {
	handle := entity.Named(r.kind.Messages, l.Name)
	var err error
	if handle != nil {
		err = a.runHook(r, "message", l.Name, func(t *entity.Turn) error {
			t.MarkPlainMessage()
			t.ChargeTo(l.From)
			return handle(t, l.From, l.Data)
		})
	}
	switch {
	case errors.Is(err, errDormant) || refusal.Code(err) == refusal.TooLarge:
		a.fail(r.ID, r.Type, "message "+l.Name, err)
	case handle == nil || refusal.Code(err) == refusal.UnknownRequest:
		a.fail(r.ID, r.Type, "message "+l.Name, fmt.Errorf("a %s has no handler for this message from %s %d, so it is dropped", r.Type, l.From.Type, l.From.Id))
	}
}

func (a *Area) noteRemoved(id uint64) {
	if len(a.removedLately) == keptRemovals {
		delete(a.wasRemoved, a.removedLately[0])
		a.removedLately = a.removedLately[1:]
	}
	a.removedLately = append(a.removedLately, id)
	a.wasRemoved[id] = true
}
