package host

import "github.com/areamesh/areamesh/internal/model/pb"

// These bound the addressees that are listed for one area, and so what it costs to fall asleep and to wake.
// An area that has slept for some seconds is worth more than one that may wake at once.
const (
	maxListedAtOnce = 64
	maxListedLater  = 4096
)

// addressBook finds the sleeping areas that a letter to every host may concern, without asking them all.
type addressBook struct {
	byAddressee map[uint64][]*hostedArea
	// unlisted holds the areas with too many entities to list, which are shown every letter.
	unlisted []*hostedArea
}

// addressBookEntry is an area's part in the book.
type addressBookEntry struct {
	addressees []uint64
	listed     bool
}

func (b *addressBook) add(a *hostedArea) {
	a.addressees, a.listed = a.Addressees(maxListedAtOnce)
	if !a.listed {
		b.unlisted = append(b.unlisted, a)
	}
	b.list(a)
}

// listLongSleeper lists an area that had too many entities for add.
func (b *addressBook) listLongSleeper(a *hostedArea) {
	if a.listed {
		return
	}
	a.addressees, a.listed = a.Addressees(maxListedLater)
	if a.listed {
		b.unlisted = without(b.unlisted, a)
		b.list(a)
	}
}

func (b *addressBook) list(a *hostedArea) {
	if b.byAddressee == nil {
		b.byAddressee = map[uint64][]*hostedArea{}
	}
	for _, id := range a.addressees {
		b.byAddressee[id] = append(b.byAddressee[id], a)
	}
}

func (b *addressBook) remove(a *hostedArea) {
	if !a.listed {
		b.unlisted = without(b.unlisted, a)
	}
	for _, id := range a.addressees {
		b.byAddressee[id] = without(b.byAddressee[id], a)
		if len(b.byAddressee[id]) == 0 {
			delete(b.byAddressee, id)
		}
	}
	a.addressees = nil
}

// find may name an area more than once. It ignores receipts, since no area sleeps while it waits for one.
func (b *addressBook) find(mail *pb.Mail) (areas []*hostedArea) {
	areas = append(areas, b.unlisted...)
	for _, letter := range mail.Letters {
		areas = append(areas, b.byAddressee[letter.To]...)
	}
	return areas
}

// holders returns the areas that may have some entities. It may name one more than once.
func (b *addressBook) holders(entities []uint64) (areas []*hostedArea) {
	areas = append(areas, b.unlisted...)
	for _, id := range entities {
		areas = append(areas, b.byAddressee[id]...)
	}
	return areas
}
