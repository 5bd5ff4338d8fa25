package login

import (
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/tidwall/btree"

	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/storage/store"
)

// decodeForMirror leaves out what only a join needs, which reads the stored session. Claims may take 4 KiB.
func decodeForMirror(entry store.Entry) (*pb.Session, error) {
	session, err := decodeSession(entry)
	if session != nil {
		session.Claims = nil
		session.Trace = ""
		session.Nonce = ""
	}
	return session, err
}

// sessionIndex sorts the mirror's sessions as they change, so that no login, command or periodic work has to look at them all.
type sessionIndex struct {
	lock sync.Mutex
	// byKey says under what each session is listed. keyOf is by player.
	byKey map[string]*pb.Session
	keyOf map[string]string
	// notPlaying holds the keys of those that are waiting or leaving.
	notPlaying map[string]bool
	// names holds each session's name and key, with a zero byte between them.
	names    btree.Set[string]
	admitted btree.Set[uint64]
}

func newSessionIndex() *sessionIndex {
	return &sessionIndex{byKey: map[string]*pb.Session{}, keyOf: map[string]string{}, notPlaying: map[string]bool{}}
}

// note takes a session, or nil if it has ended.
func (x *sessionIndex) note(key string, session *pb.Session) {
	x.lock.Lock()
	defer x.lock.Unlock()
	if old := x.byKey[key]; old != nil {
		delete(x.byKey, key)
		delete(x.keyOf, old.Player)
		delete(x.notPlaying, key)
		x.names.Delete(old.Name + "\x00" + key)
		x.admitted.Delete(old.Admitted)
	}
	if session == nil {
		return
	}
	x.byKey[key] = session
	x.keyOf[session.Player] = key
	if session.Stage != pb.Session_PLAYING {
		x.notPlaying[key] = true
	}
	x.names.Insert(session.Name + "\x00" + key)
	x.admitted.Insert(session.Admitted)
}

func (x *sessionIndex) countPlaying() int {
	x.lock.Lock()
	defer x.lock.Unlock()
	return len(x.byKey) - len(x.notPlaying)
}

// keysNotPlaying returns them in order.
func (x *sessionIndex) keysNotPlaying() []string {
	x.lock.Lock()
	defer x.lock.Unlock()
	return slices.Sorted(maps.Keys(x.notPlaying))
}

// ofPlayer returns "" and nil if the player is not logged in.
func (x *sessionIndex) ofPlayer(player string) (account string, session *pb.Session) {
	x.lock.Lock()
	defer x.lock.Unlock()
	key := x.keyOf[player]
	return strings.TrimPrefix(key, sessionPrefix), x.byKey[key]
}

// named returns the sessions that have exactly this name, in the order of their accounts.
func (x *sessionIndex) named(name string) (sessions []*pb.Session) {
	x.lock.Lock()
	defer x.lock.Unlock()
	x.names.Ascend(name+"\x00", func(listed string) bool {
		key, hasPrefix := strings.CutPrefix(listed, name+"\x00")
		if session := x.byKey[key]; hasPrefix && session != nil {
			sessions = append(sessions, session)
		}
		return hasPrefix
	})
	return sessions
}

// admittedBefore counts the sessions that got their place before a revision. It looks only at those that came later.
func (x *sessionIndex) admittedBefore(revision uint64) int {
	x.lock.Lock()
	defer x.lock.Unlock()
	earlier := len(x.byKey)
	x.admitted.Ascend(revision, func(uint64) bool {
		earlier--
		return true
	})
	return earlier
}
