package balance

import (
	"fmt"
	"strconv"
	"time"

	"github.com/cespare/xxhash/v2"
	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/model/pb"
)

// An area may be what ends its host, and would then end each next host too. One death shows nothing, so it
// only has the host's areas watched. A host notes each time that it runs a watched area, and so the next death
// either names an area or clears them all. What goes wrong outside the host's loop leaves no such trace, and
// is told by its timing instead. An area that is blamed in either way is a suspect, and is held back.

const (
	// WatchFor is how long an area must run after a failover until that is forgotten.
	WatchFor = 5 * time.Minute
	// firstWait is the least that a suspect waits. It doubles with each blame, up to longestWait.
	firstWait   = 2 * time.Second
	longestWait = 5 * time.Minute
	// atOnce is how soon a death must follow an area's arrival for the timing to blame it.
	atOnce = time.Second
	// A streak is a run of deaths that each came within streakGap of the area's arrival.
	// Whatever the timing, one of longStreak is no chance.
	streakGap  = time.Minute
	longStreak = 8
	// certain is the number of proofs that leave no room for chance.
	certain = 2
)

// Death is what is known of the end of a host that neither stopped in order nor was ended by its watchdog.
type Death struct {
	// At is when the host was last known to be alive.
	At time.Time
	// Build and WorldFile tell which game it ran.
	Build     string
	WorldFile uint64
	// LastNote names the watched area that it was running, if any.
	LastNote *pb.RunningNote
}

// suspicionOf returns what speaks against an area, or nil if nothing does any more.
func suspicionOf(area *pb.MapArea, now time.Time) *pb.Suspicion {
	s := area.GetSuspicion()
	if s == nil || s.PlacedUnixMs != 0 && now.Sub(time.UnixMilli(s.PlacedUnixMs)) > WatchFor {
		return nil
	}
	return s
}

// IsWatched reports whether an area's host must note each time that it runs the area.
func IsWatched(area *pb.MapArea, now time.Time) bool { return suspicionOf(area, now) != nil }

// IsSuspect reports whether an area is thought to bring hosts down. Only a Placer may choose its host.
func IsSuspect(area *pb.MapArea, now time.Time) bool { return suspicionOf(area, now).GetSuspect() }

// IsHeldBack reports whether an area is a suspect that has no host.
func IsHeldBack(area *pb.MapArea, now time.Time) bool {
	return area.GetHost() == "" && IsSuspect(area, now)
}

// Acquit ends the suspicion of an area. It stays watched, and its past counts again if it is blamed again.
func Acquit(area *pb.MapArea) {
	if area.GetSuspicion() != nil {
		area.Suspicion.Suspect = false
	}
}

// inquest finds which of a dead host's areas are to blame.
type inquest struct {
	Death
	host string
	// named is the area that the host's last note gives.
	named string
	// latestArrival is when the last of its watched areas came, and lateArrivals counts those that came about then.
	latestArrival time.Time
	lateArrivals  int
}

func newInquest(host string, death Death, rooms []*pb.RoomMap) *inquest {
	q := &inquest{Death: death, host: host, named: death.LastNote.GetArea()}
	var watched []*pb.Suspicion
	for _, room := range rooms {
		for _, area := range room.Areas {
			if s := suspicionOf(area, death.At); s != nil && area.Host == host {
				watched = append(watched, s)
			}
		}
	}
	for _, s := range watched {
		if placed := time.UnixMilli(s.PlacedUnixMs); placed.After(q.latestArrival) {
			q.latestArrival = placed
		}
	}
	for _, s := range watched {
		if q.arrivedLate(s) {
			q.lateArrivals++
		}
	}
	return q
}

func (q *inquest) arrivedLate(s *pb.Suspicion) bool {
	return q.latestArrival.Sub(time.UnixMilli(s.PlacedUnixMs)) < atOnce
}

// judge returns what speaks against one of the host's areas from now on. load is the host's last word on it.
func (q *inquest) judge(area *pb.MapArea, load *pb.AreaLoad) *pb.Suspicion {
	before := suspicionOf(area, q.At)
	after := &pb.Suspicion{Streak: 1, Blames: before.GetBlames(), Proofs: before.GetProofs()}
	if before == nil {
		return after
	}
	ranFor := q.At.Sub(time.UnixMilli(before.PlacedUnixMs))
	if ranFor < streakGap {
		after.Streak = before.Streak + 1
	}
	// An area that waits for its level has not been touched yet, however long that takes.
	wasLoading := load != nil && !load.Running && !load.AwaitsLevel
	var blamed, proven bool
	switch {
	case q.named != "":
		blamed = q.named == area.Id
		// A host that is killed from outside is quite likely to be in an area that takes much of its time.
		proven = blamed && !q.LastNote.Heavy
	case !q.arrivedLate(before):
	case ranFor < atOnce || wasLoading:
		blamed = true
		proven = before.Suspect && q.lateArrivals == 1
	default:
		blamed = after.Streak >= longStreak
	}
	after.Suspect = blamed || before.Suspect && before.Proofs > 0
	if blamed {
		after.Blames++
	}
	if proven {
		after.Proofs++
	}
	// Only a suspect needs these, and a map of thousands of areas has no room for them all.
	if after.Suspect {
		after.Host = q.host
		after.DiedUnixMs = q.At.UnixMilli()
		after.Build = q.Build
		after.WorldFile = q.WorldFile
	}
	return after
}

// waitOf returns how long a suspect waits. Suspects that share the blame wait for different times,
// so that the next death tells them apart. Every balancer works out the same.
func waitOf(area string, s *pb.Suspicion) time.Duration {
	least := longestWait / 2
	if doublings := max(s.Blames, 1) - 1; doublings < 16 {
		least = min(least, firstWait<<doublings)
	}
	draw := xxhash.Sum64String(area + " " + strconv.Itoa(int(s.Blames)))
	return least + time.Duration(draw%uint64(least))
}

// mayTry reports whether a suspect may go to a host now. isLast says that no other healthy host would be left.
func mayTry(area string, s *pb.Suspicion, host *pb.Heartbeat, isLast bool, now time.Time) bool {
	died, started := time.UnixMilli(s.DiedUnixMs), time.UnixMilli(host.StartedUnixMs)
	waited := now.Sub(died)
	// Suspects that have waited for a host would otherwise all arrive together, and share the blame again.
	if s.Proofs == 0 {
		waited = min(waited, now.Sub(started))
	}
	switch {
	case waited < waitOf(area, s):
		return false
	case !isLast:
		return true
	case s.Proofs >= certain:
		return false
	case !started.Before(died):
		// Hosts are being replaced, so this one would be too. Without a try, the innocent could not be told.
		return true
	}
	// Hosts that were killed in quick succession must not keep an area offline for good.
	return s.Proofs == 0 && waited >= longestWait
}

// withPlacement returns a suspicion, which may be nil, with another time of placement.
func withPlacement(s *pb.Suspicion, unixMs int64) *pb.Suspicion {
	if s == nil {
		return nil
	}
	s = proto.CloneOf(s)
	s.PlacedUnixMs = unixMs
	return s
}

// WhyHeldBack explains to an operator why an area is held back, and what ends that. It is "" for any other area.
func WhyHeldBack(area *pb.MapArea, now time.Time) string {
	if !IsHeldBack(area, now) {
		return ""
	}
	return explain(area.Id, area.Suspicion, now)
}

func explain(area string, s *pb.Suspicion, now time.Time) string {
	cause := "hosts keep dying after they are given it, the last being " + s.Host
	if s.Proofs > 0 {
		cause = "it brings hosts down, the last being " + s.Host
	}
	left := time.UnixMilli(s.DiedUnixMs).Add(waitOf(area, s)).Sub(now)
	if left > 0 {
		return fmt.Sprintf("%s; it waits %v more, and then for a host that can be spared", cause, left.Truncate(time.Second)+time.Second)
	}
	return cause + "; it waits for a host that can be spared"
}
