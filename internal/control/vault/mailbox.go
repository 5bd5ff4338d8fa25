package vault

import (
	"slices"

	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/refusal"
)

// These bound a mailbox, so that a login fits in one migration. No sender may have more in it than
// is still free, so one alone stops at half.
const (
	maxMail         = 256
	maxRestingBytes = 384 << 10
	// seatBytes is the most that a message on its way in can take.
	seatBytes = 2 * entity.MaxValueBytes
)

func forMail(s *pb.Seat) bool { return s.Players == 0 }

// load is an amount of mail.
type load struct{ messages, bytes int }

func (l *load) add(messages, bytes int) {
	l.messages += messages
	l.bytes += bytes
}

// hasRoom reports whether a mailbox takes another message from a sender who has own in it.
func hasRoom(all, own load) bool {
	return own.messages < maxMail-all.messages && own.bytes < maxRestingBytes-all.bytes
}

// takesMail holds only while the character rests, and release waits for mail that has a seat:
// so the mailbox leaves with the character, and nothing is ever left behind.
func takesMail(c *pb.Character, source *pb.Source) error {
	carried := source.Addressee != 0 && source.Addressee != c.Entity
	if carried && !rests(c, source.Addressee) {
		return refusal.New(refusal.NotFound, "entity %d is not in the vault", source.Addressee)
	}
	if len(c.Resting) == 0 || IsLeaving(c) {
		return refusal.New(refusal.NotHere, "the character is not in the vault")
	}
	all, own, err := weighMail(c, source.Sender)
	switch {
	case err != nil:
		return refusal.New(refusal.Internal, "%v", err)
	case !hasRoom(all, load{}):
		return refusal.New(refusal.MailboxFull, "the mailbox of entity %d is full", c.Entity)
	case !hasRoom(all, own):
		return refusal.New(refusal.MailboxFull, "this sender has filled its share of the mailbox of entity %d, with %d messages", c.Entity, own.messages)
	}
	for _, s := range c.Seats {
		all.add(1, seatBytes)
		if s.Sender == source.Sender {
			own.add(1, seatBytes)
		}
	}
	if !hasRoom(all, own) {
		// They may turn out smaller, or not come at all.
		return refusal.New(refusal.Busy, "other mail is arriving for the character")
	}
	return nil
}

// weighMail returns all that rests in a character's key, and one sender's part of it.
func weighMail(c *pb.Character, sender string) (all, own load, err error) {
	resting, err := entity.DecodeAll(c.Resting)
	for i, e := range resting {
		bytes := len(c.Resting[i])
		if e.Parcel == nil {
			all.add(0, bytes)
			continue
		}
		all.add(1, bytes)
		if entity.SenderKey(e.Parcel.From) == sender {
			own.add(1, bytes)
		}
	}
	return all, own, err
}

func rests(c *pb.Character, id uint64) bool {
	return slices.ContainsFunc(c.Resting, func(stored []byte) bool { return entity.StoredID(stored) == id })
}
