package holder

import (
	"errors"
	"fmt"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/refusal"
)

const (
	// letterMs is how long a letter looks for its addressee, wherever its sender takes it. It outlasts a
	// failover, and starts again after an outage.
	letterMs = 10_000
	// arrivalGraceMs is the least that a letter goes on looking once its sender has come from another area.
	// An outage there may have kept it for longer than letterMs, and the letters after it must not overtake it.
	arrivalGraceMs = 2000
	// quietTries is how often a letter goes unanswered before the holder checks that it can reach NATS.
	quietTries = 4
	// maxLetters bounds the letters without a receipt, and those waiting for the next tick.
	maxLetters = 1 << 16
	mailBytes  = 256 << 10
)

// PostOffice delivers letters, which are plain messages, once and in order. Letters to residents take the same
// tick as letters to other holders would at best, so that a game does not depend on who holds what.
type PostOffice struct {
	holder *Holder
	// letters holds those sent from here that have no receipt yet.
	letters []*posted
	// received holds others' mail until the next tick.
	received []*pb.Mail
	// putOff holds others' letters that the scripts' budget has kept from their addressees, oldest first, and isPutOff has their keys.
	// Their senders might give up before their turn comes.
	putOff   []receivedLetter
	isPutOff map[receiptKey]bool
}

// receivedLetter is a letter, and the holder that sent it.
type receivedLetter struct {
	*pb.Letter
	origin string
}

// posted is a letter that is under way.
type posted struct {
	*pb.Letter
	sendAt uint64
	tries  int
	// keepUntil is a time in Unix milliseconds before which it does not give up, or 0.
	keepUntil int64
	// travelled is set once another holder may have a copy, so that the addressee must watch for repeats.
	travelled, done bool
}

// Mail is mail for one holder, or with To empty, for every holder of the world.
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

func sentAt(l *pb.Letter) (unixMs int64) { return entity.TimeOfNumber(l.Number) }

// Undelivered counts the letters sent from here that have no receipt yet.
func (po *PostOffice) Undelivered() int { return len(po.letters) }

func (po *PostOffice) send(from *entity.Entity, letter *pb.Letter) {
	letter.From = po.describeSender(from)
	letter.Number = po.NextNumber(from)
	po.post(&posted{Letter: letter})
}

// NextNumber numbers a letter or a journey.
func (po *PostOffice) NextNumber(from *entity.Entity) uint64 {
	return from.NextNumber(po.holder.Clock.UnixMs())
}

func (po *PostOffice) describeSender(e *entity.Entity) *pb.Sender {
	sender := e.AsSender()
	sender.Area = po.holder.Name
	return sender
}

func (po *PostOffice) post(letter *posted) {
	if len(po.letters) == maxLetters {
		po.holder.Hooks.Fail(letter.From.Id, letter.From.Type, "send "+letter.Name, errors.New("the area has too many undelivered messages; this one is dropped"))
		return
	}
	po.letters = append(po.letters, letter)
}

// lettersFrom returns what a migrating sender takes along. The holder goes on sending it, too.
func (po *PostOffice) lettersFrom(id uint64) (letters []*posted, bytes int) {
	const mostBytes = 256 << 10
	for _, l := range po.letters {
		if l.From.Id == id && !l.done && bytes < mostBytes {
			letters = append(letters, l)
			bytes += proto.Size(l.Letter) + 8
		}
	}
	return letters, bytes
}

// pack gives a departing sender copies of its letters.
func (po *PostOffice) pack(r *Resident) {
	r.Letters = nil
	letters, _ := po.lettersFrom(r.ID)
	for _, l := range letters {
		l.travelled = true
		r.Letters = append(r.Letters, proto.CloneOf(l.Letter))
	}
}

// takeOn goes on sending an arrival's letters, except those that the holder is still sending from its last stay.
// keepUntil is 0 unless it comes straight from another area.
func (po *PostOffice) takeOn(e *entity.Entity, keepUntil int64) {
	if len(e.Letters) == 0 {
		return
	}
	sending := map[uint64]bool{}
	for _, l := range po.letters {
		if l.From.Id == e.ID {
			sending[l.Number] = true
			l.keepUntil = max(l.keepUntil, keepUntil)
		}
	}
	for _, letter := range e.Letters {
		// The holder that it was sent from has seen to a letter that has grown old in the vault.
		isStale := keepUntil == 0 && po.holder.Clock.UnixMs()-sentAt(letter) > letterMs
		if letter.From != nil && !sending[letter.Number] && !isStale {
			po.post(&posted{Letter: letter, travelled: true, keepUntil: keepUntil})
		}
	}
	e.Letters = nil
}

// Receive takes another holder's letters and receipts, for the next tick.
func (po *PostOffice) Receive(mail *pb.Mail) {
	if mail.Origin.GetArea() == po.holder.ID || len(po.received) >= maxLetters {
		return
	}
	if len(mail.Receipts) > 0 || slices.ContainsFunc(mail.Letters, po.concerns) {
		po.received = append(po.received, mail)
	}
}

func (po *PostOffice) concerns(l *pb.Letter) bool {
	return po.addressee(l) != nil || po.holder.Exits.WasRemoved(l.To)
}

func (po *PostOffice) addressee(l *pb.Letter) *Resident {
	h := po.holder
	if l.ToArea == h.ID {
		return h.StandIn
	}
	if r := h.Find(l.To); r != nil && !r.woken {
		return r
	}
	return nil
}

// receiptKey names a letter by its sender, addressee and number.
type receiptKey struct{ from, to, number uint64 }

// Deliver handles the mail that has come, and then the holder's own letters. It is for each tick.
func (po *PostOffice) Deliver() {
	if len(po.received)+len(po.letters)+len(po.putOff) == 0 {
		return
	}
	// What hooks send from here on waits for the next tick.
	own := po.letters
	po.deliverOwn(own, po.deliverReceived())
	po.letters = slices.DeleteFunc(po.letters, func(l *posted) bool { return l.done })
}

// deliverReceived returns the receipts that came for the holder's own letters.
func (po *PostOffice) deliverReceived() map[receiptKey]bool {
	h := po.holder
	receipts := map[receiptKey]bool{}
	h.Budget.BeginPart()
	po.deliverPutOff()
	for _, mail := range po.received {
		for _, l := range mail.Letters {
			po.takeIn(receivedLetter{l, mail.Origin.GetArea()})
		}
		for _, receipt := range mail.Receipts {
			if receipt.Number == 0 {
				h.Parcels.located(receipt, mail.Origin)
			} else {
				receipts[receiptKey{receipt.From, receipt.To, receipt.Number}] = true
			}
		}
	}
	po.received = nil
	return receipts
}

// takeIn delivers another holder's letter and sends its receipt, or puts that off.
func (po *PostOffice) takeIn(l receivedLetter) {
	h := po.holder
	h.Pace.Item()
	if po.mustWait(l.Letter) {
		po.keepForLater(l)
		return
	}
	gone := po.addressee(l.Letter) == nil && h.Exits.removedForGood(l.To)
	if gone || l.From != nil && po.deliver(l.Letter, true) {
		m := po.mailTo(l.origin, 32)
		m.Receipts = append(m.Receipts, &pb.Receipt{From: l.From.GetId(), To: l.To, Number: l.Number, Gone: gone})
	}
}

// mustWait reports whether the scripts' budget puts a letter off.
func (po *PostOffice) mustWait(l *pb.Letter) bool {
	budget := &po.holder.Budget
	if !budget.isSpent() || l.Probe {
		return false
	}
	to := po.addressee(l)
	return to != nil && budget.PutsOff(to)
}

// keepForLater leaves a letter to its sender, who repeats it, if too many are kept.
func (po *PostOffice) keepForLater(l receivedLetter) {
	key := receiptKey{l.From.GetId(), l.To, l.Number}
	if len(po.putOff) == maxLetters || po.isPutOff[key] {
		return
	}
	if po.isPutOff == nil {
		po.isPutOff = map[receiptKey]bool{}
	}
	po.isPutOff[key] = true
	po.putOff = append(po.putOff, l)
}

func (po *PostOffice) deliverPutOff() {
	for len(po.putOff) > 0 && !po.holder.Budget.isSpent() {
		l := po.putOff[0]
		po.putOff[0] = receivedLetter{}
		po.putOff = po.putOff[1:]
		delete(po.isPutOff, receiptKey{l.From.GetId(), l.To, l.Number})
		po.takeIn(l)
	}
}

// deliverOwn marks each letter done, or else sends it again when that is due.
func (po *PostOffice) deliverOwn(letters []*posted, receipts map[receiptKey]bool) {
	h := po.holder
	// previous holds the last letter still under way from each sender to each addressee, which the next must not overtake.
	previous := map[letterKey]uint64{}
	h.Budget.BeginPart()
	for _, l := range letters {
		h.Pace.Item()
		givesUp := h.Clock.WaitedMs(sentAt(l.Letter)) > letterMs && h.Clock.UnixMs() >= l.keepUntil
		l.done = receipts[receiptKey{l.From.Id, l.To, l.Number}] || givesUp
		if l.done {
			continue
		}
		key := keyOf(l.Letter)
		l.After = previous[key]
		if l.After >= l.Number {
			l.After = 0
		}
		switch {
		case po.mustWait(l.Letter):
			// It has found its addressee, so this time does not count against it.
			l.keepUntil = h.Clock.UnixMs() + letterMs
		case po.addressee(l.Letter) != nil:
			l.done = po.deliver(l.Letter, l.travelled)
		case h.Exits.WasRemoved(l.To):
			l.done = true
		case h.Clock.Tick >= l.sendAt:
			po.dispatch(l)
		}
		if !l.done {
			previous[key] = max(previous[key], l.Number)
		}
	}
}

// dispatch tries the likeliest holder first, and then all of them.
func (po *PostOffice) dispatch(l *posted) {
	h := po.holder
	to := l.ToArea
	if likeliest, known := h.extend.Messages.Locate(l.To); known && l.tries == 0 {
		to = likeliest
	}
	m := po.mailTo(to, proto.Size(l.Letter))
	m.Letters = append(m.Letters, proto.CloneOf(l.Letter))
	if l.tries >= quietTries {
		// If this append stalls, the silence is an outage, and does not count against the letter.
		h.Journal.Hurry()
	}
	l.travelled = true
	l.sendAt = h.Clock.Tick + h.Clock.Ticks(0.1)<<min(l.tries, 3)
	l.tries++
}

func (po *PostOffice) mailTo(area string, bytes int) *pb.Mail {
	h := po.holder
	i := slices.IndexFunc(h.effects.Mail, func(m Mail) bool { return m.To == area && m.bytes < mailBytes })
	if i < 0 {
		i = len(h.effects.Mail)
		h.effects.Mail = append(h.effects.Mail, Mail{To: area, Mail: &pb.Mail{Origin: h.Address(), Epoch: h.Epoch}})
	}
	h.effects.Mail[i].bytes += bytes
	return h.effects.Mail[i].Mail
}

// deliver reports whether the letter is dealt with: applied now or before.
func (po *PostOffice) deliver(l *pb.Letter, mayRepeat bool) bool {
	h := po.holder
	r := po.addressee(l)
	if r == nil || r.Frozen || r.Hidden() && !l.Probe {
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
		h.Hooks.Fail(r.ID, r.Type, "message "+l.Name, errTooLate)
		return true
	}
	if l.After > last {
		return false
	}
	if mayRepeat {
		po.noteHeard(r, l)
	}
	if l.Event != nil {
		h.Notifier.emit(r.Entity, entity.ToSelf, l.Event)
	} else {
		po.handleLetter(r, l)
	}
	return true
}

// handleLetter runs the hook of a plain message. Its sender hears of no outcome, so one that is lost is reported.
func (po *PostOffice) handleLetter(r *Resident, l *pb.Letter) {
	h := po.holder
	handle := entity.Named(r.Kind.Messages, l.Name)
	var err error
	if handle != nil {
		err = h.Hooks.Run(r, "message", l.Name, func(t *entity.Turn) error {
			t.MarkPlainMessage()
			t.ChargeTo(l.From)
			return handle(t, l.From, l.Data)
		})
	}
	switch {
	case errors.Is(err, ErrDormant) || refusal.Code(err) == refusal.TooLarge:
		h.Hooks.Fail(r.ID, r.Type, "message "+l.Name, err)
	case handle == nil || refusal.Code(err) == refusal.UnknownRequest:
		h.Hooks.Fail(r.ID, r.Type, "message "+l.Name, fmt.Errorf("a %s has no handler for this message from %s %d, so it is dropped", r.Type, l.From.Type, l.From.Id))
	}
}
