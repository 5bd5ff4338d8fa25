package login

import (
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/base/virtual"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/worldfile"
	"github.com/areamesh/areamesh/internal/process/memnode"
)

func TestTheIndexAgreesWithAWalkOverTheSessions(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	names := []string{"Ada", "Ad", "Ada\x00", "Adam", ""}
	index := newSessionIndex()
	sessions := make([]*pb.Session, 20)
	for revision := range uint64(1000) {
		account := random.IntN(len(sessions))
		sessions[account] = nil
		if random.IntN(4) > 0 {
			sessions[account] = &pb.Session{
				Admitted: revision, Player: fmt.Sprint(account, "-", random.IntN(2)), Name: names[random.IntN(len(names))], Stage: pb.Session_Stage(random.IntN(3)),
			}
		}
		index.note(fmt.Sprintf("%s%02d", sessionPrefix, account), sessions[account])

		those := func(fit func(*pb.Session) bool) []*pb.Session {
			return slices.DeleteFunc(slices.Clone(sessions), func(s *pb.Session) bool { return s == nil || !fit(s) })
		}
		name, before, player := names[random.IntN(len(names))], revision-min(revision, 10), fmt.Sprint(account, "-0")
		_, ofPlayer := index.ofPlayer(player)
		for what, agrees := range map[string]bool{
			"named":          slices.Equal(index.named(name), those(func(s *pb.Session) bool { return s.Name == name })),
			"admittedBefore": index.admittedBefore(before) == len(those(func(s *pb.Session) bool { return s.Admitted < before })),
			"countPlaying":   index.countPlaying() == len(those(func(s *pb.Session) bool { return s.Stage == pb.Session_PLAYING })),
			"ofPlayer":       (ofPlayer != nil) == (sessions[account].GetPlayer() == player),
		} {
			if !agrees {
				t.Fatalf("%s is wrong at revision %d", what, revision)
			}
		}
	}
}

// startCrowded starts a service in a world whose players all have the largest claims.
// It returns the bytes that the service keeps, and a round of what logins and operators ask of its mirror.
func startCrowded(t testing.TB, players int) (kept int64, ask func()) {
	scheduler := virtual.New(1, time.Unix(0, 0))
	t.Cleanup(scheduler.Close)
	n, conn := memnode.NewCluster(scheduler, "test").NewNode("session")
	ctx := conn.Process.Context()
	var last *pb.Session
	for i := range players {
		account := Digest("name", fmt.Sprint(i))
		last = &pb.Session{
			Player: Digest(account, ""), Name: fmt.Sprint("Player ", i), Stage: pb.Session_PLAYING,
			ResumeDigest: resumeDigest(account), Claims: make([]byte, 4<<10),
		}
		value, _ := proto.Marshal(last)
		var err error
		last.Admitted, err = n.Store.Players.Swap(ctx, sessionPrefix+account, value, 0)
		if err != nil {
			t.Fatal(err)
		}
	}
	before := collectedMemory().HeapAlloc
	s, err := New(ctx, n, Config{Grace: time.Minute, World: func() *worldfile.World { return &worldfile.World{} }})
	if err != nil {
		t.Fatal(err)
	}
	return int64(collectedMemory().HeapAlloc) - int64(before), func() {
		admitted, _ := s.withinLimit(ctx, last, players-1)
		found, _ := s.findPlayer(last.Name)
		if admitted || found.GetPlayer() != last.Player || s.accountOf(last.Player) == "" {
			t.Fatalf("the last to come is admitted: %t, and found as %v", admitted, found)
		}
		s.expire(ctx)
	}
}

func collectedMemory() (memory runtime.MemStats) {
	runtime.GC()
	runtime.ReadMemStats(&memory)
	return memory
}

func TestTheMirrorKeepsNoClaimsAndIsNotCopiedToAnswer(t *testing.T) {
	const players = 4000
	kept, ask := startCrowded(t, players)
	if kept > players*(2<<10) {
		t.Errorf("the mirror keeps %d bytes for each session", kept/players)
	}
	before := collectedMemory().TotalAlloc
	ask()
	if allocated := collectedMemory().TotalAlloc - before; allocated > players*8 {
		t.Errorf("%d bytes were allocated, which is a pointer to each session", allocated)
	}
}

func BenchmarkMirror(b *testing.B) {
	const players = 100_000
	kept, ask := startCrowded(b, players)
	for b.Loop() {
		ask()
	}
	b.ReportMetric(float64(kept)/players, "kept-bytes/session")
}
