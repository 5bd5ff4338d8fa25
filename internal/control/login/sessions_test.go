package login

import (
	"testing"
	"time"

	"github.com/areamesh/areamesh/internal/base/virtual"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/model/worldfile"
	"github.com/areamesh/areamesh/internal/process/memnode"
)

func TestAJoinThatNamesNoSessionIsRefused(t *testing.T) {
	scheduler := virtual.New(1, time.Unix(0, 0))
	defer scheduler.Close()
	n, conn := memnode.NewCluster(scheduler, "test").NewNode("session")
	ctx := conn.Process.Context()
	s, err := New(ctx, n, Config{Grace: time.Minute, World: func() *worldfile.World { return &worldfile.World{} }})
	if err != nil {
		t.Fatal(err)
	}
	account := Digest("name", "Ada")
	err = s.Join(ctx, &pb.Presence{Player: Digest(account, ""), Connection: &pb.Connection{Account: account}})
	if refusal.Code(err) != refusal.SessionExpired {
		t.Errorf("got %v", err)
	}
}
