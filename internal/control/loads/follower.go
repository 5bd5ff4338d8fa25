package loads

import (
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/areamesh/areamesh/internal/base/task"
	"github.com/areamesh/areamesh/internal/control/catalog"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/process/bus"
	"github.com/areamesh/areamesh/internal/process/node"
)

// pageTimeout is how long a host has to answer. After a failure, its next heartbeat brings the next try.
const pageTimeout = node.BeatInterval

// Follower keeps a copy of the ledger of every host that has a heartbeat. The copy of a dead host's stays
// until its heartbeat expires. Loads are shared, and must not be changed.
type Follower struct {
	node   *node.Node
	notify func(*pb.AreaLoad)

	lock  sync.RWMutex
	hosts map[string]*ledgerCopy
	// fetching counts the hosts that are being asked, and fetched is raised when it falls.
	fetching int
	fetched  task.Signal
}

type ledgerCopy struct {
	bySlot map[uint32]*pb.AreaLoad
	byArea map[string]*pb.AreaLoad
	// cursor is the last change that was read, and announced the last that the host's heartbeat knows of.
	cursor, announced uint64
	// version is the latest at which the copy was whole. Between two pages it is not.
	version  uint64
	fetching bool
}

// NewFollower returns a follower that knows nothing until Start. notify hears, on some other goroutine, of each
// load that has come and of each that has gone. It may use the follower, but not the heartbeats.
func NewFollower(n *node.Node, notify func(*pb.AreaLoad)) *Follower {
	return &Follower{node: n, notify: notify, hosts: map[string]*ledgerCopy{}}
}

// Start follows the hosts until the node stops. It returns when they have answered, or have had a moment to.
func (f *Follower) Start(ctx context.Context, beats *catalog.Heartbeats) {
	beats.Observe(func(host string, beat *pb.Heartbeat) {
		if beat == nil {
			f.forget(host)
		} else if beat.LoadsVersion > 0 {
			f.hear(beat)
		}
	})
	ctx, cancel := task.WithTimeout(ctx, pageTimeout)
	defer cancel()
	// A dead host never answers, and must not keep a service from starting.
	_ = f.fetched.Until(ctx, func() bool {
		f.lock.RLock()
		defer f.lock.RUnlock()
		return f.fetching == 0
	})
}

// Of returns what an area's host last said of it under the map's epoch, or nil.
func (f *Follower) Of(area *pb.MapArea) *pb.AreaLoad {
	f.lock.RLock()
	defer f.lock.RUnlock()
	if c := f.hosts[area.GetHost()]; c != nil {
		if load := c.byArea[area.Id]; load != nil && load.Epoch == area.Epoch {
			return load
		}
	}
	return nil
}

// Version returns a version of a host's ledger up to which notify has heard of every change.
func (f *Follower) Version(host string) uint64 {
	f.lock.RLock()
	defer f.lock.RUnlock()
	if c := f.hosts[host]; c != nil {
		return c.version
	}
	return 0
}

// IsCurrent reports whether the copy is as new as a heartbeat. If not, a missing load says nothing of the area.
func (f *Follower) IsCurrent(beat *pb.Heartbeat) bool { return f.Version(beat.Id) >= beat.LoadsVersion }

func (f *Follower) hear(beat *pb.Heartbeat) {
	f.lock.Lock()
	defer f.lock.Unlock()
	c := f.hosts[beat.Id]
	if c == nil {
		c = &ledgerCopy{bySlot: map[uint32]*pb.AreaLoad{}, byArea: map[string]*pb.AreaLoad{}}
		f.hosts[beat.Id] = c
	}
	c.announced = beat.LoadsVersion
	if c.fetching || c.version >= c.announced {
		return
	}
	c.fetching = true
	f.fetching++
	after := c.cursor
	f.node.Go(func(ctx context.Context) { f.fetch(ctx, beat.Id, c, after) })
}

func (f *Follower) forget(host string) {
	f.lock.Lock()
	var gone []*pb.AreaLoad
	if c := f.hosts[host]; c != nil {
		for _, area := range slices.Sorted(maps.Keys(c.byArea)) {
			gone = append(gone, c.byArea[area])
		}
	}
	delete(f.hosts, host)
	f.lock.Unlock()
	for _, load := range gone {
		f.notify(load)
	}
}

// fetch asks a host for pages until the copy has caught up, or the host does not answer.
func (f *Follower) fetch(ctx context.Context, host string, c *ledgerCopy, after uint64) {
	defer f.fetched.Raise()
	for {
		page := &pb.LoadPage{}
		err := bus.Call(ctx, f.node.Bus, f.node.Subjects.Loads(host), pageTimeout, &pb.LoadRequest{After: after}, page)
		if err != nil {
			f.node.Log.Debug("a host did not give its areas' loads", "host", host, "error", err)
			page = &pb.LoadPage{Version: after, More: true}
		}
		for _, load := range f.take(c, page) {
			f.notify(load)
		}
		if f.endsFetch(c, page, page.Version > after) {
			return
		}
		after = page.Version
	}
}

// take applies a page, and returns the loads that came and those whose areas went.
func (f *Follower) take(c *ledgerCopy, page *pb.LoadPage) (changed []*pb.AreaLoad) {
	f.lock.Lock()
	defer f.lock.Unlock()
	for _, s := range page.Slots {
		// An area that has come back may be in another slot by now.
		if old := c.bySlot[s.Number]; old != nil && old.Id != s.Load.GetId() && c.byArea[old.Id] == old {
			delete(c.byArea, old.Id)
			changed = append(changed, old)
		}
		c.bySlot[s.Number] = s.Load
		if s.Load != nil {
			c.byArea[s.Load.Id] = s.Load
			changed = append(changed, s.Load)
		}
	}
	return changed
}

// endsFetch moves the copy's version on, once notify has heard of a page. It reports whether that page was the last.
func (f *Follower) endsFetch(c *ledgerCopy, page *pb.LoadPage, advanced bool) bool {
	f.lock.Lock()
	defer f.lock.Unlock()
	c.cursor = page.Version
	if !page.More {
		c.version = page.Version
	}
	if advanced && (page.More || c.version < c.announced) {
		return false
	}
	c.fetching = false
	f.fetching--
	return true
}
