package login

import (
	"context"
	"testing"
	"time"

	"github.com/areamesh/areamesh/internal/base/virtual"
	"github.com/areamesh/areamesh/internal/control/vault"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/model/worldfile"
	"github.com/areamesh/areamesh/internal/process/memnode"
	"github.com/areamesh/areamesh/internal/storage/store"
)

// slowReads lets a test act between a read and its answer.
type slowReads struct {
	store.Bucket
	meanwhile func(key string)
}

func (b *slowReads) Get(ctx context.Context, key string) (store.Entry, error) {
	entry, err := b.Bucket.Get(ctx, key)
	b.meanwhile(key)
	return entry, err
}

func TestAJoinThatIsOvertakenLeavesTheNewCharacterFindable(t *testing.T) {
	const reserved = 7
	scheduler := virtual.New(1, time.Unix(0, 0))
	defer scheduler.Close()
	n, conn := memnode.NewCluster(scheduler, "test").NewNode("session")
	ctx := conn.Process.Context()
	// No room is open, so a join makes its character and gets no further.
	world := &worldfile.World{Start: "town", Scenes: map[string]*worldfile.Scene{"town": {SpawnPoints: make([]worldfile.Point, 1)}}}
	lastID := uint64(reserved)
	newID := func() uint64 {
		lastID++
		return lastID
	}
	s, err := New(ctx, n, Config{Grace: time.Minute, NewEntityID: newID, World: func() *worldfile.World { return world }})
	if err != nil {
		t.Fatal(err)
	}
	account := Digest("name", "Ada")
	player := Digest(account, "")
	connect := func(edit func(*pb.Session) (*pb.Session, error)) error {
		session, err := s.editSession(ctx, account, edit)
		if err != nil {
			t.Fatal(err)
		}
		return s.Join(ctx, presenceOf(account, session))
	}
	login := func(*pb.Session) (*pb.Session, error) {
		return &pb.Session{Player: player, Name: "Ada", NewEntity: reserved}, nil
	}
	resume := func(current *pb.Session) (*pb.Session, error) {
		current.Number = 0
		return current, nil
	}

	// The second read is the one before the character is written.
	reads := 0
	s.vault.Players = &slowReads{s.vault.Players, func(key string) {
		if key != vault.KeyPrefix+player {
			return
		}
		reads++
		if reads == 2 {
			_ = connect(resume)
		}
	}}
	if err := connect(login); refusal.Code(err) != refusal.Replaced {
		t.Fatalf("the first join gave %v", err)
	}
	character, err := s.vault.Get(ctx, player)
	if err != nil {
		t.Fatal(err)
	}
	if found, err := s.vault.Find(ctx, character.Entity); !found.Character {
		t.Errorf("entity %d is not found by its id: %v", character.Entity, err)
	}

	// A join that nothing overtakes uses the reserved id.
	account = Digest("name", "Bob")
	player = Digest(account, "")
	_ = connect(login)
	if character, err := s.vault.Get(ctx, player); character.GetEntity() != reserved {
		t.Errorf("the character is entity %d, not the reserved one: %v", character.GetEntity(), err)
	}
}
