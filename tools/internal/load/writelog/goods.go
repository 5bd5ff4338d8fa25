package writelog

import (
	"fmt"
	"maps"
	"slices"
	"sync"
)

// Store is a place that holds goods: a player's inventory or mail, by their id, or a guild's bank, by its key.
type Store struct{ Kind, Key string }

// The kinds of store. Goods come from Outside when they are granted, and go there when they are spent.
const (
	Inventory = "inventory"
	Mail      = "mail"
	Bank      = "bank"
	Outside   = ""
)

func (s Store) String() string { return "the " + s.Kind + " of " + s.Key }

// The kinds of transfer.
const (
	Start    Kind = "start"
	Grant    Kind = "grant"
	Deposit  Kind = "deposit"
	Withdraw Kind = "withdrawal"
	Send     Kind = "letter"
	Claim    Kind = "claim"
)

// Transfer is one request that moves goods, all of one kind.
type Transfer struct {
	Kind     Kind
	From, To Store
	Amount   int
	Outcome  Outcome
}

// Ledger sums transfers. Its methods are safe for concurrent use.
type Ledger struct {
	lock sync.Mutex
	// bounds holds what each store may have by now, since a transfer without an answer may or may not have happened.
	bounds map[Store]bounds
	// Acknowledged transfers are counted by their kind.
	acked   map[Kind]int
	unknown int
}

type bounds struct{ least, most int }

// Add notes a transfer once nothing more will be learnt of it.
func (l *Ledger) Add(t Transfer) {
	l.lock.Lock()
	defer l.lock.Unlock()
	if l.bounds == nil {
		l.bounds = map[Store]bounds{}
		l.acked = map[Kind]int{}
	}
	switch t.Outcome {
	case Acked:
		l.acked[t.Kind]++
		l.shift(t.From, -t.Amount, -t.Amount)
		l.shift(t.To, t.Amount, t.Amount)
	case Unknown:
		l.unknown++
		l.shift(t.From, -t.Amount, 0)
		l.shift(t.To, 0, t.Amount)
	}
}

func (l *Ledger) shift(s Store, least, most int) {
	was := l.bounds[s]
	l.bounds[s] = bounds{was.least + least, was.most + most}
}

// Counts returns how many transfers of each kind were acknowledged, and how many got no clear answer.
func (l *Ledger) Counts() (acked map[Kind]int, unknown int) {
	l.lock.Lock()
	defer l.lock.Unlock()
	return maps.Clone(l.acked), l.unknown
}

// Keys returns, in order, those of the stores of one kind that goods may have reached.
func (l *Ledger) Keys(kind string) (keys []string) {
	l.lock.Lock()
	defer l.lock.Unlock()
	for s := range l.bounds {
		if s.Kind == kind {
			keys = append(keys, s.Key)
		}
	}
	slices.Sort(keys)
	return keys
}

// Balance compares a world's goods with a ledger.
type Balance struct {
	// Given is what came from outside, Spent what went there, and Held what the stores have.
	Given, Spent, Held int
	Problems           []string
}

// Check judges a world at rest, by what each store holds and what has been spent from it.
// The sum must be exact. Each store must agree with what was acknowledged, give or take what was not answered.
func (l *Ledger) Check(held, spent map[Store]int) (b Balance) {
	l.lock.Lock()
	defer l.lock.Unlock()
	all := map[Store]int{}
	for s := range l.bounds {
		all[s] = 0
	}
	for s, amount := range held {
		all[s] += amount
		b.Held += amount
	}
	for s, amount := range spent {
		all[s] += amount
		b.Spent += amount
	}
	delete(all, Store{})
	for s, amount := range all {
		if may := l.bounds[s]; amount < may.least || amount > may.most {
			b.Problems = append(b.Problems, fmt.Sprintf("%s holds %d, and should hold from %d to %d", s, held[s], may.least-spent[s], may.most-spent[s]))
		}
	}
	slices.Sort(b.Problems)
	outside := l.bounds[Store{}]
	b.Given = -outside.most
	if outside.least != outside.most {
		b.Problems = slices.Insert(b.Problems, 0, fmt.Sprintf("grants of %d goods in all were never answered", outside.most-outside.least))
	} else if b.Held != b.Given-b.Spent {
		b.Problems = slices.Insert(b.Problems, 0, fmt.Sprintf("goods are not conserved: %d were given and %d spent, but %d are held", b.Given, b.Spent, b.Held))
	}
	return b
}
