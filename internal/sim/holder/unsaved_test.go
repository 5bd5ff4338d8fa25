package holder

import (
	"testing"

	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/schemas"
)

// stall cuts an entry that is not acknowledged until resume is called.
func (h *testHost) stall() (resume func()) {
	h.Journal.Hurry()
	payload, _ := h.Journal.NextEntry()
	return func() {
		h.journal = append(h.journal, payload)
		h.Journal.Appended()
	}
}

func TestAStalledJournalLetsGoOfEntitiesThatHaveLeft(t *testing.T) {
	var guilds []*entity.Entity
	for id := range uint64(3 * maxUnsavedRemovals) {
		guilds = append(guilds, guild(id+1))
	}
	h := newTestHost(t, "shard", guilds...)
	resume := h.stall()
	for _, e := range guilds[1:] {
		r := h.Find(e.ID)
		h.Journal.MarkUnsaved(r, entity.ChangedDurable)
		h.drop(r, false)
	}
	if kept := max(len(h.Journal.dropped), len(h.Journal.volatile), len(h.Journal.durable)); kept > maxUnsavedRemovals {
		t.Errorf("the journal holds on to %d entities", kept)
	}
	resume()
	payload, checkpoint := h.Journal.NextEntry()
	if !checkpoint {
		t.Fatal("the next entry is no checkpoint, so the removals are lost")
	}
	h.journal = [][]byte{payload}
	h.restore(2, h.Clock.Tick)
	if left := len(h.Residents()); left != 1 {
		t.Errorf("%d entities are restored, want 1", left)
	}
}

func TestARequestThatIsSentAgainAddsNothingBehindAFullJournal(t *testing.T) {
	h := newTestHost(t, "shard", entity.NewPlayer(giverID, "ann", "Ann"), guild(guildID))
	player := h.Find(giverID)
	call := &schemas.Request_Call{Entity: guildID, Name: "echo", Data: []byte("1")}
	request := &schemas.NumberedRequest{Number: 1, Request: &schemas.Request{Id: "a", Kind: &schemas.Request_Call_{Call: call}}}
	h.Requests.Queue(player, request)
	h.Requests.Apply(player)
	resume := h.stall()
	h.Requests.Refuse(errStorageFull)
	for range 100 {
		h.Requests.Queue(player, request)
		h.Requests.Apply(player)
	}
	if told, waiting := len(h.Notifier.TakeNotices()), len(h.Journal.waiting.notices); told+waiting > 0 {
		t.Errorf("%d notices were sent, and %d wait", told, waiting)
	}
	resume()
	if told := h.Notifier.TakeNotices(); len(told) != 1 {
		t.Errorf("the player was told %v", told)
	}
}
