package mapedit

import (
	"context"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/saved"
	"github.com/areamesh/areamesh/internal/storage/journal"
	"github.com/areamesh/areamesh/internal/storage/store"
)

// maxStepBytes is more than any step adds to a map.
const maxStepBytes = 1 << 10

// Step is a split, a merge or a move. Its edits leave the map as it is if they refuse, and may be shown their own earlier result.
type Step struct {
	Edit func(*pb.RoomMap) error
	// A split also has the id of its new half, which must never have been used, and the edit that adds the half as opening.
	Half     string
	OpenHalf func(*pb.RoomMap) error
	// Err says why the step was not taken.
	Err error
}

// Take takes all the steps of one room in two writes at most, since every process reads each version of a map.
// One that is refused does not stop the others. A split that fails halfway leaves its half to be cleared away.
func Take(ctx context.Context, s *store.Store, room string, steps []*Step) (revision uint64) {
	splits := slices.DeleteFunc(slices.Clone(steps), func(step *Step) bool { return step.Half == "" })
	tryEach(ctx, s.Areas, room, splits, func(step *Step, m *pb.RoomMap) error { return step.OpenHalf(m) })
	opened := withoutFailed(splits)
	_ = ForEachJournal(ctx, opened, func(step *Step) error {
		step.Err = journal.Create(ctx, s.Journal, step.Half, saved.Genesis(nil))
		return nil
	})
	revision = tryEach(ctx, s.Areas, room, withoutFailed(steps), func(step *Step, m *pb.RoomMap) error { return step.Edit(m) })

	var abandoned []string
	for _, step := range opened {
		if step.Err != nil {
			abandoned = append(abandoned, step.Half)
		}
	}
	if len(abandoned) > 0 {
		// If this fails too, scene-room finds them.
		_ = Abandon(ctx, s.Areas, room, abandoned...)
	}
	return revision
}

func withoutFailed(steps []*Step) []*Step {
	return slices.DeleteFunc(slices.Clone(steps), func(step *Step) bool { return step.Err != nil })
}

// tryEach makes an edit for each step in one write, and sets the steps' errors.
func tryEach(ctx context.Context, areas store.Bucket, room string, steps []*Step, edit func(*Step, *pb.RoomMap) error) (revision uint64) {
	if len(steps) == 0 {
		return 0
	}
	revision, err := Try(ctx, areas, room, func(m *pb.RoomMap) error {
		for _, step := range steps {
			step.Err = editIfItFits(m, func(m *pb.RoomMap) error { return edit(step, m) })
		}
		return nil
	})
	if err != nil {
		for _, step := range steps {
			step.Err = err
		}
	}
	return revision
}

// editIfItFits copies the map only if it is nearly full, so that the edit may have to be undone.
func editIfItFits(m *pb.RoomMap, edit func(*pb.RoomMap) error) error {
	if reservedBytes(m)+maxStepBytes <= maxMapBytes {
		return edit(m)
	}
	after := proto.CloneOf(m)
	if err := edit(after); err != nil {
		return err
	}
	if err := CheckGrowth(m, after); err != nil {
		return err
	}
	m.Areas = after.Areas
	return nil
}
