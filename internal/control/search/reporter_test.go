package search

import (
	"testing"
	"time"

	"github.com/areamesh/areamesh/internal/model/pb"
)

type retiredArea struct{}

func (retiredArea) Report(map[uint64]bool) *pb.AreaReport { return &pb.AreaReport{Retired: true} }

func TestARetiredAreaIsLetGoWithoutAnotherSearchOrRetirement(t *testing.T) {
	var r Reporter
	r.Remove(r.Add("hall", 1, retiredArea{}), 1, time.Minute)
	held := func() int { return len(r.runs) + len(r.recent) + len(r.retired) }
	r.ForgetOldRetired(time.Minute + roundsApart)
	if held() == 0 {
		t.Error("it was let go while a search could still ask it")
	}
	r.ForgetOldRetired(time.Minute + roundsApart + time.Second)
	if held() != 0 {
		t.Errorf("%d references to it are left", held())
	}
}
