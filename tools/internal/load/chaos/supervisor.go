package chaos

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/areamesh/areamesh/internal/base/task"
	"github.com/areamesh/areamesh/tools/internal/run/cluster"
)

// superviseEvery is about how long a process that has ended stays down, as with the systemd units in deploy.
const superviseEvery = time.Second

// supervisor starts again whichever process ends. Its methods are safe for concurrent use.
type supervisor struct {
	cluster  *cluster.Cluster
	progress func(format string, args ...any)

	lock sync.Mutex
	// borrowed names the processes that a fault has charge of.
	borrowed map[string]bool
	// crashes describes the ends that nothing explains.
	crashes []string
	// selfEnds counts the processes that ended themselves, as they should, because of a fault.
	selfEnds int
}

// run supervises until ctx ends. A process that cannot be started is tried again, and keeps the world from being whole.
func (s *supervisor) run(ctx context.Context) {
	for task.Sleep(ctx, superviseEvery) == nil {
		s.lock.Lock()
		for _, m := range s.cluster.Members() {
			if s.borrowed[m.Name] || m.Running() {
				continue
			}
			s.noteEndLocked(m, m.Ended())
			if _, err := s.cluster.Restart(m); err != nil {
				s.progress("%v", err)
			}
		}
		s.lock.Unlock()
	}
}

// borrow gives a fault charge of running processes, which the supervisor then leaves alone.
// release starts those that have ended, and gives them all back.
func (s *supervisor) borrow(service cluster.Service, numbers ...int) (members []*cluster.Member, release func() error, err error) {
	s.lock.Lock()
	defer s.lock.Unlock()
	all := s.cluster.Members(service)
	for _, number := range numbers {
		m := all[number]
		if s.borrowed[m.Name] || !m.Running() {
			return nil, nil, missed("%s was down already", m.Name)
		}
		members = append(members, m)
	}
	for _, m := range members {
		s.borrowed[m.Name] = true
	}
	return members, func() error { return s.release(members) }, nil
}

func (s *supervisor) release(members []*cluster.Member) (failures error) {
	s.lock.Lock()
	defer s.lock.Unlock()
	for _, m := range members {
		delete(s.borrowed, m.Name)
		if !m.Running() {
			_, err := s.cluster.Restart(m)
			failures = errors.Join(failures, err)
		}
	}
	return failures
}

// noteEnd records that a process ended unasked or uncleanly.
func (s *supervisor) noteEnd(m *cluster.Member, how error) {
	s.lock.Lock()
	defer s.lock.Unlock()
	s.noteEndLocked(m, how)
}

func (s *supervisor) noteEndLocked(m *cluster.Member, how error) {
	if endedByWatchdog(m) {
		s.selfEnds++
		s.progress("%s has ended itself", m.Name)
		return
	}
	s.crashes = append(s.crashes, how.Error())
	s.progress("crash: %v", how)
}

func (s *supervisor) ends() (crashes []string, selfEnds int) {
	s.lock.Lock()
	defer s.lock.Unlock()
	return slices.Clone(s.crashes), s.selfEnds
}

// retire kills a service's processes for good.
func (s *supervisor) retire(service cluster.Service) {
	s.lock.Lock()
	defer s.lock.Unlock()
	for _, m := range s.cluster.Members(service) {
		s.borrowed[m.Name] = true
		m.Kill()
	}
}
