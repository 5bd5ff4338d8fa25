package dashboard

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"sync"
	"time"

	"github.com/areamesh/areamesh/internal/base/task"
	"github.com/areamesh/areamesh/tools/internal/ops/recording"
)

const (
	minSpeed, maxSpeed = 0.1, 32
	// recordsPerTurn is how much is read before pages get the lock.
	recordsPerTurn = 2000
)

// Extent is how far a recording can be played.
type Extent struct {
	Length time.Duration
	// Flaw is why it ends early, or nil.
	Flaw error
}

// player holds one record of a file at a time. To go back, it reads again from the start.
type player struct {
	path   string
	extent Extent
	reader *recording.Reader
	// next has been read and is not yet due. Its subject is empty if there is none.
	next     recording.Record
	position time.Duration
	speed    float64
	paused   bool
	// behind is set while records before position have yet to be read, as after a seek.
	behind  bool
	jumps   int
	failure error
}

type playback struct {
	Room     string  `json:"room"`
	Position float64 `json:"position"`
	Length   float64 `json:"length"`
	Speed    float64 `json:"speed"`
	Paused   bool    `json:"paused"`
	Seeking  bool    `json:"seeking"`
	// Jumps counts seeks, so that a page does not mark the events that one passes over.
	Jumps int `json:"jumps"`
}

// Replay plays a recording while a page watches, until stop. All pages share one position.
func Replay(ctx context.Context, path string) (board *Board, extent Extent, stop func(), err error) {
	extent, err = measure(ctx, path)
	if err != nil {
		return nil, extent, nil, err
	}
	b := newBoard(nil)
	b.player = &player{path: path, extent: extent, speed: 1}
	if err := b.rewind(); err != nil {
		return nil, extent, nil, err
	}
	ctx, cancel := context.WithCancel(ctx)
	var playing sync.WaitGroup
	playing.Go(func() {
		for last, wait := time.Now(), streamInterval; task.Sleep(ctx, wait) == nil; {
			elapsed := time.Since(last)
			last = time.Now()
			wait = streamInterval / 4
			b.locked(func() {
				b.play(elapsed)
				if b.player.behind {
					wait = 0
				}
			})
		}
	})
	return b, extent, func() {
		cancel()
		playing.Wait()
		b.locked(func() { _ = b.player.reader.Close() })
	}, nil
}

func measure(ctx context.Context, path string) (extent Extent, err error) {
	reader, err := recording.Open(path)
	if err != nil {
		return extent, err
	}
	defer func() { _ = reader.Close() }()
	for ctx.Err() == nil {
		record, err := reader.Next()
		if err != nil {
			if !errors.Is(err, io.EOF) {
				extent.Flaw = err
			}
			break
		}
		extent.Length = max(extent.Length, record.At)
	}
	return extent, ctx.Err()
}

func (b *Board) rewind() error {
	p := b.player
	reader, err := recording.Open(p.path)
	if err != nil {
		return err
	}
	if p.reader != nil {
		_ = p.reader.Close()
	}
	p.reader = reader
	p.next = recording.Record{}
	b.state = newState(reader.Header.World, reader.Header.Began)
	b.state.follow(reader.Header.Room)
	return nil
}

func (b *Board) play(elapsed time.Duration) {
	p := b.player
	if !p.paused && !p.behind && b.viewers > 0 {
		p.position = min(p.position+time.Duration(float64(elapsed)*p.speed), p.extent.Length)
		p.paused = p.position == p.extent.Length
	}
	if p.position < b.state.now {
		p.failure = b.rewind()
		if p.failure != nil {
			p.position = b.state.now
			p.paused = true
		}
	}
	for range recordsPerTurn {
		if p.next.Subject == "" {
			var err error
			p.next, err = p.reader.Next()
			if err != nil {
				p.next = recording.Record{At: p.position + 1}
			}
		}
		p.behind = p.next.At <= p.position
		if !p.behind {
			b.state.advance(p.position)
			return
		}
		b.state.advance(max(b.state.now, p.next.At))
		b.state.receive(p.next.Subject, p.next.Data)
		p.next = recording.Record{}
	}
}

func (p *player) report() (_ *playback, troubles []string) {
	if p.extent.Flaw != nil {
		troubles = append(troubles, "This file plays only as far as it goes: "+p.extent.Shortfall()+".")
	}
	if p.failure != nil {
		troubles = append(troubles, "The file cannot be read again: "+p.failure.Error())
	}
	return &playback{p.reader.Header.Room, p.position.Seconds(), p.extent.Length.Seconds(), p.speed, p.paused, p.behind, p.jumps}, troubles
}

// Shortfall describes the flaw.
func (e Extent) Shortfall() string { return fmt.Sprintf("%v after %.1f s", e.Flaw, e.Length.Seconds()) }

// controlPlayback takes any of the parameters paused, position (in seconds) and speed.
func (b *Board) controlPlayback(w http.ResponseWriter, r *http.Request) {
	query, p := r.URL.Query(), b.player
	number := func(name string, low, high float64) (float64, error) {
		value, err := strconv.ParseFloat(query.Get(name), 64)
		if query.Has(name) && (err != nil || !(value >= low && value <= high)) {
			return 0, fmt.Errorf("%s: not a number from %v to %v", name, low, high)
		}
		return value, nil
	}
	position, badPosition := number("position", 0, p.extent.Length.Seconds()+1)
	speed, badSpeed := number("speed", minSpeed, maxSpeed)
	paused := query.Get("paused") == "true"
	var badPaused error
	if query.Has("paused") && !paused && query.Get("paused") != "false" {
		badPaused = errors.New("paused: not true or false")
	}
	if err := errors.Join(badPosition, badSpeed, badPaused); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	b.locked(func() {
		if query.Has("position") {
			p.position = min(time.Duration(position*float64(time.Second)), p.extent.Length)
			p.behind = true
			p.jumps++
		}
		if query.Has("speed") {
			p.speed = speed
		}
		if query.Has("paused") {
			p.paused = paused
		}
	})
	w.WriteHeader(http.StatusNoContent)
}
