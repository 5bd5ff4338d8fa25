// Package quarantine keeps the world's list of the game's functions that have hung, and says which hooks
// a host must therefore not run. The list is one key, which is changed only by compare-and-set.
package quarantine

import (
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/schemas"
)

const (
	// maxQuarantines and maxBytes bound the list, which must fit one NATS message.
	maxQuarantines = 64
	maxBytes       = 256 << 10
	// maxHangs bounds the hangs of one quarantine. There are more than two only if hosts hang at the same time.
	maxHangs = 64
	// keptStacks is how many of those keep their stacks.
	keptStacks = 2
)

// add puts a report, which is a quarantine with one hang, in the list, and returns the quarantine that now holds that hang.
// Adding it again changes nothing.
func add(list *pb.StoredQuarantines, report *schemas.Quarantine) *schemas.Quarantine {
	report = proto.CloneOf(report)
	hang := report.Hangs[0]
	i := slices.IndexFunc(list.Quarantines, func(q *schemas.Quarantine) bool { return isSameFunction(q, report) })
	if i < 0 {
		report.Id = list.Writes
		// Code that runs on no entity has no smaller scope to be barred from.
		report.WholeType = hang.Entity == 0
		list.Quarantines = append(list.Quarantines, report)
		makeRoom(list, report)
		return report
	}
	q := list.Quarantines[i]
	if hasEnded(q, hang.Host) {
		return q
	}
	q.WholeType = q.WholeType || hang.Entity != q.Hangs[0].Entity
	for _, hook := range report.Hooks {
		if !hasHook(q, hook) {
			q.Hooks = append(q.Hooks, hook)
		}
	}
	if len(q.Hangs) >= keptStacks {
		hang.Stack = ""
	}
	if len(q.Hangs) == maxHangs {
		q.Hangs = slices.Delete(q.Hangs, keptStacks, keptStacks+1)
	}
	q.Hangs = append(q.Hangs, hang)
	makeRoom(list, q)
	return q
}

func isSameFunction(q, report *schemas.Quarantine) bool {
	// The compiler may make several functions of one literal, but they all start at one place.
	sameCode := q.Place == report.Place && (q.Place != "" || q.Function == report.Function)
	sharesAHook := slices.ContainsFunc(report.Hooks, func(hook *schemas.HookName) bool { return hasHook(q, hook) })
	return q.Build == report.Build && len(q.Hangs) > 0 && sameCode && sharesAHook
}

func hasHook(q *schemas.Quarantine, hook *schemas.HookName) bool {
	return slices.ContainsFunc(q.Hooks, func(other *schemas.HookName) bool { return proto.Equal(other, hook) })
}

func hasEnded(q *schemas.Quarantine, host string) bool {
	return slices.ContainsFunc(q.Hangs, func(hang *schemas.Hang) bool { return hang.Host == host })
}

// makeRoom drops the oldest quarantines until the list is within its bounds. Those of other builds than the latest's go first.
func makeRoom(list *pb.StoredQuarantines, latest *schemas.Quarantine) {
	for len(list.Quarantines) > 1 && (len(list.Quarantines) > maxQuarantines || proto.Size(list) > maxBytes) {
		i := slices.IndexFunc(list.Quarantines, func(q *schemas.Quarantine) bool { return q.Build != latest.Build })
		if i < 0 {
			i = slices.IndexFunc(list.Quarantines, func(q *schemas.Quarantine) bool { return q != latest })
		}
		list.Quarantines = slices.Delete(list.Quarantines, i, i+1)
	}
}

// Bans returns the hooks that the hosts of a build must not run, or nil if there are none.
func Bans(quarantines []*schemas.Quarantine, build string) *pb.Bans {
	var bans []*pb.Ban
	for _, q := range quarantines {
		if q.Build != build || len(q.Hangs) == 0 {
			continue
		}
		entity := q.Hangs[0].Entity
		if q.WholeType {
			entity = 0
		}
		for _, hook := range q.Hooks {
			bans = append(bans, &pb.Ban{Hook: hook, Entity: entity})
		}
	}
	if bans == nil {
		return nil
	}
	return &pb.Bans{Bans: bans}
}
