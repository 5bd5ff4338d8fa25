package dashboard

import (
	"encoding/json"
	"fmt"
	"net/http"
	"sync"
	"time"

	"github.com/areamesh/areamesh/internal/model/worldfile"
	"github.com/areamesh/areamesh/internal/process/httpserver"
)

const (
	maxViewers = 32
	// A page is sent the entities at this interval, and the rest at every third.
	streamInterval        = 100 * time.Millisecond
	intervalsPerWorldView = 3
	writeTimeout          = 15 * time.Second
)

// Board is a world's state and the pages that watch it. Follow and Replay make one.
type Board struct {
	lock      sync.Mutex
	state     *state
	viewers   int
	audiences map[viewpoint]*audience
	// troubles holds the warnings that pages show, by service or under aboutNATS.
	troubles map[string]string
	// player is nil for a live world.
	player *player
}

// audience is the pages that have one viewpoint. They share each encoding.
type audience struct {
	viewers         int
	world, entities encoded
}

type encoded struct {
	text []byte
	at   time.Time
}

func newBoard(s *state) *Board {
	return &Board{state: s, audiences: map[viewpoint]*audience{}, troubles: map[string]string{}}
}

func (b *Board) locked(work func()) {
	b.lock.Lock()
	defer b.lock.Unlock()
	work()
}

func (b *Board) join(at viewpoint) (a *audience) {
	b.locked(func() {
		if b.viewers == maxViewers {
			return
		}
		a = b.audiences[at]
		if a == nil {
			a = &audience{}
			b.audiences[at] = a
		}
		b.viewers++
		a.viewers++
	})
	return a
}

func (b *Board) leave(at viewpoint) {
	b.locked(func() {
		b.viewers--
		b.audiences[at].viewers--
		if b.audiences[at].viewers == 0 {
			delete(b.audiences, at)
		}
	})
}

// stream sends server-sent events. Nothing is queued for a slow page: its next write is of the newest state.
func (b *Board) stream(w http.ResponseWriter, r *http.Request) {
	at, err := parseViewpoint(r.URL.Query())
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	a := b.join(at)
	if a == nil {
		http.Error(w, fmt.Sprintf("the dashboard has its limit of %d viewers", maxViewers), http.StatusServiceUnavailable)
		return
	}
	defer b.leave(at)
	httpserver.Keep(r)
	w.Header().Set("Content-Type", "text/event-stream")
	w.Header().Set("X-Accel-Buffering", "no")
	control := http.NewResponseController(w)
	_ = control.SetReadDeadline(time.Time{})
	ticker := time.NewTicker(streamInterval)
	defer ticker.Stop()
	for i := 0; ; i++ {
		_ = control.SetWriteDeadline(time.Now().Add(writeTimeout))
		_, _ = w.Write(b.encode(&a.entities, "entities", func() any { return b.state.mapView(at) }))
		if i%intervalsPerWorldView == 0 {
			_, _ = w.Write(b.encode(&a.world, "world", func() any { return b.worldView(at) }))
		}
		if control.Flush() != nil {
			return
		}
		select {
		case <-r.Context().Done():
			return
		case <-ticker.C:
		}
	}
}

// validRoom keeps wildcards and dots out of subjects. It checks each character, since a clone's id may be too long for a name.
func validRoom(id string) bool {
	for _, r := range id {
		if !worldfile.ValidName("a" + string(r)) {
			return false
		}
	}
	return len(id) <= 128
}

func (b *Board) encode(last *encoded, name string, view func() any) []byte {
	b.lock.Lock()
	defer b.lock.Unlock()
	if time.Since(last.at) > streamInterval/2 {
		data, err := json.Marshal(view())
		if err != nil {
			name = "world"
			data, _ = json.Marshal(worldView{Troubles: []string{"The world's figures cannot be shown: " + err.Error()}})
		}
		*last = encoded{fmt.Appendf(nil, "event: %s\ndata: %s\n\n", name, data), time.Now()}
	}
	return last.text
}

func (b *Board) worldView(at viewpoint) *worldView {
	v := b.state.worldView(at)
	if b.player != nil {
		v.Playback, v.Troubles = b.player.report()
		return v
	}
	// Without NATS no service answers, so that is the only warning worth showing.
	if trouble := b.troubles[aboutNATS]; trouble != "" {
		v.Troubles = []string{trouble}
		return v
	}
	for _, q := range polled {
		if trouble := b.troubles[q.service]; trouble != "" {
			v.Troubles = append(v.Troubles, trouble)
		}
	}
	return v
}
