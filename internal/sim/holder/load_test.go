package holder

import (
	"slices"
	"testing"

	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/saved"
)

func TestAPlannedMoveKeepsTheLettersOfAMigratingSenderInOrder(t *testing.T) {
	// An outage has held the first up for longer than a letter lives.
	const now = 2 * letterMs
	sender := guild(giverID)
	numbers := []uint64{sender.NextNumber(1), sender.NextNumber(now - 1)}
	for _, number := range numbers {
		sender.Letters = append(sender.Letters, &pb.Letter{From: sender.AsSender(), To: guildID, Number: number, Name: "gift"})
	}
	h := newTestHost(t, "west")
	h.journal = [][]byte{saved.Marshal(&pb.Entry{Tick: 1, Entities: [][]byte{sender.Encode()}, Letters: sender.Letters})}
	h.restore(2, now*tickRate/1000)

	var restored []uint64
	for _, letter := range h.Mail.letters {
		restored = append(restored, letter.Number)
	}
	if !slices.Equal(restored, numbers) {
		t.Errorf("the letters are %v, want %v", restored, numbers)
	}
}
