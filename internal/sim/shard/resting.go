package shard

import (
	"cmp"
	"container/list"
	"crypto/sha256"

	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/pb"
)

const (
	// defaultIdleMs is how long an entity stays awake after its last use.
	defaultIdleMs = 30_000
	// crowded is the number of waking entities above which the least used rest at once.
	crowded = 4096
	// maxResting bounds the entities whose places on the shelf are being read or written.
	maxResting = 64
)

// resting puts idle entities on the shelf. An entity goes on working meanwhile, and is dropped only
// once the shelf is known to hold what it is then.
type resting struct {
	shard *Shard
	// line holds the tenants that wait to rest, least recently used first.
	line     list.List
	underWay int
}

// storedCopy describes what a place on the shelf holds.
type storedCopy struct {
	sequence uint64
	digest   [sha256.Size]byte
}

func describe(sequence uint64, encoded []byte) *storedCopy {
	return &storedCopy{sequence, sha256.Sum256(encoded)}
}

// use sends a tenant to the end of the line.
func (rs *resting) use(t *tenant) {
	t.usedAt = rs.shard.Clock.UnixMs()
	if t.inLine == nil {
		t.inLine = rs.line.PushBack(t)
	} else {
		rs.line.MoveToBack(t.inLine)
	}
}

// next returns when the first in the line is to rest.
func (rs *resting) next() int64 {
	s, first := rs.shard, rs.line.Front()
	if first == nil {
		return never
	}
	usedAt := first.Value.(*tenant).usedAt
	if len(s.awake) > crowded {
		return usedAt + 1
	}
	return usedAt + int64(cmp.Or(s.Shards.IdleMs, defaultIdleMs))
}

// run is for each tick.
func (rs *resting) run() {
	for rs.underWay < maxResting && rs.next() <= rs.shard.Clock.UnixMs() {
		rs.shard.Pace.Item()
		t := rs.line.Remove(rs.line.Front()).(*tenant)
		t.inLine = nil
		rs.advance(t)
	}
}

// advance takes a tenant one step towards resting, unless it has been used since its turn came.
func (rs *resting) advance(t *tenant) {
	s := rs.shard
	if t.inLine != nil || t.busy || s.alarms.isOpen(t) || t == s.tally.tenant {
		return
	}
	s.endExpiredBan(t)
	s.expireReceipts(t)
	if len(t.Unpublished) > 0 || !s.alarms.set(t) {
		rs.use(t)
		return
	}
	if t.stored == nil {
		rs.setBusy(t, true)
		s.effects.Touches = append(s.effects.Touches, t.Address())
		return
	}
	var encoded []byte
	if !isBlank(t) {
		encoded = t.Encode()
	}
	wanted := describe(t.stored.sequence, encoded)
	if *wanted == *t.stored {
		s.editQuietly(t.Type, func() { s.LetRest(&t.Resident, encoded == nil) })
		if encoded != nil {
			s.effects.Rested++
		}
		return
	}
	rs.setBusy(t, true)
	t.writing = wanted
	put := &pb.Shelved{Address: t.Address(), Sequence: wanted.sequence, Entity: encoded}
	// The append proves that the shard was still this host's after it had learnt the sequence. Any successor
	// must write before it drops the entity, so the put lands while the journal has the entity, or never.
	s.Journal.OnceSaved(func() { s.effects.Puts = append(s.effects.Puts, put) })
}

func isBlank(t *tenant) bool {
	if isPage(t) {
		return rowsOf(t).Len() == 0
	}
	if t.Type == entity.ReceiptsType {
		return receiptsOf(t).Len() == 0
	}
	return t.IsEmpty()
}

func (rs *resting) setBusy(t *tenant, busy bool) {
	t.busy = busy
	if busy {
		rs.underWay++
	} else {
		rs.underWay--
	}
}

func (rs *resting) touched(t *tenant, found *pb.Shelved, err error) {
	rs.finishStep(t, describe(found.Sequence, found.Entity), err)
}

func (rs *resting) written(t *tenant, sequence uint64, err error) {
	rs.finishStep(t, &storedCopy{sequence, t.writing.digest}, err)
}

// finishStep starts afresh after a failure, since a write without an answer may yet land.
func (rs *resting) finishStep(t *tenant, stored *storedCopy, err error) {
	rs.setBusy(t, false)
	t.writing = nil
	if err != nil {
		t.stored = nil
		rs.use(t)
		return
	}
	t.stored = stored
	rs.advance(t)
	rs.run()
}
