package recording

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/base/task"
	"github.com/areamesh/areamesh/internal/model/level"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/process/bus"
	"github.com/areamesh/areamesh/internal/process/natsbus"
	"github.com/areamesh/areamesh/internal/sim/replay"
	"github.com/areamesh/areamesh/schemas"
	"github.com/areamesh/areamesh/tools/internal/ops/console"
)

const (
	// tapeSubject stands in a file for the recorder's own subject.
	tapeSubject = "tape"
	backlog     = 1 << 16
)

// Summary says what a capture took in.
type Summary struct {
	Seconds  float64 `json:"seconds"`
	Messages int     `json:"messages"`
	// Dropped counts messages that came faster than they could be written.
	Dropped int `json:"dropped"`
	// Taped is set if any host sent what Verify needs.
	Taped bool `json:"taped"`
}

type recorder struct {
	Summary
	client   console.Client
	subjects bus.Subjects
	lease    *pb.TapeLease
	file     *Writer
	began    time.Time
	messages chan *nats.Msg
	copier   levelCopier
}

// Capture records a room to out until ctx ends, which is no error. The room must exist.
func Capture(ctx context.Context, client console.Client, room string, out io.Writer) (_ Summary, err error) {
	r := &recorder{
		client: client, subjects: bus.Subjects(client.World), lease: &pb.TapeLease{Recorder: rand.Text(), Room: room},
		began: time.Now(), messages: make(chan *nats.Msg, backlog),
		copier: levelCopier{levels: map[level.Digest]bool{}, files: map[level.Digest]bool{}},
	}
	r.file, err = NewWriter(out, Header{World: client.World, Room: room, Began: r.began.UTC()})
	if err != nil {
		return r.Summary, err
	}
	if err := r.listen(ctx); err != nil {
		return r.Summary, err
	}
	for len(r.messages) > 0 && err == nil {
		err = r.write(ctx, <-r.messages)
	}
	r.Seconds = time.Since(r.began).Seconds()
	return r.Summary, errors.Join(err, r.file.Close())
}

func (r *recorder) listen(ctx context.Context) error {
	nc, room := r.client.Conn, r.lease.Room
	defer func() {
		r.lease.Ended = true
		bus.Publish(natsbus.Over(nc), r.subjects.TapeLease(), r.lease)
		_ = nc.FlushTimeout(time.Second)
	}()
	for _, subject := range []string{r.subjects.Tape(r.lease.Recorder), r.subjects.WholeFeed(room), r.subjects.Beacon(room), r.subjects.Event(">")} {
		sub, err := nc.ChanSubscribe(subject, r.messages)
		if err != nil {
			return err
		}
		defer func() {
			dropped, _ := sub.Dropped()
			r.Dropped += max(dropped, 0)
			_ = sub.Unsubscribe()
		}()
	}
	bus.Publish(natsbus.Over(nc), r.subjects.Keyframe(room), &schemas.KeyframeRequest{})
	bus.Publish(natsbus.Over(nc), r.subjects.TapeLease(), r.lease)

	var polling sync.WaitGroup
	defer polling.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	polling.Go(func() { r.poll(ctx) })
	polling.Go(func() { r.renewLease(ctx) })

	flushing := time.NewTicker(replay.RenewEvery)
	defer flushing.Stop()
	var err error
	for err == nil && ctx.Err() == nil {
		select {
		case msg := <-r.messages:
			err = r.write(ctx, msg)
		case <-flushing.C:
			err = r.file.Flush()
			if err == nil && nc.IsClosed() {
				err = fmt.Errorf("the connection to NATS has ended: %w", nats.ErrConnectionClosed)
			}
		case <-ctx.Done():
		}
	}
	return err
}

// renewLease runs beside the writing, which may stand still for longer than a lease while it copies a level.
func (r *recorder) renewLease(ctx context.Context) {
	for task.Sleep(ctx, replay.RenewEvery) == nil {
		bus.Publish(natsbus.Over(r.client.Conn), r.subjects.TapeLease(), r.lease)
	}
}

func (r *recorder) write(ctx context.Context, msg *nats.Msg) error {
	subject := strings.TrimPrefix(msg.Subject, r.client.World+".v1.")
	if strings.HasPrefix(subject, tapeSubject+".") {
		subject = tapeSubject
		r.Taped = true
		if err := r.copyLevelOf(ctx, msg.Data); err != nil {
			return err
		}
	}
	r.Messages++
	return r.file.Write(Record{At: time.Since(r.began), Subject: subject, Data: msg.Data})
}

// poll adds the console's view once a second. While the balancer is away, there is none.
func (r *recorder) poll(ctx context.Context) {
	add := func(name string, answer proto.Message) {
		data, _ := proto.Marshal(answer)
		select {
		case r.messages <- &nats.Msg{Subject: r.subjects.Console(name), Data: data}:
		case <-ctx.Done():
		}
	}
	second := time.NewTicker(time.Second)
	defer second.Stop()
	for ctx.Err() == nil {
		if areas, err := r.client.AreasOf(ctx, r.lease.Room); err == nil {
			add("areas", &schemas.AreaList{Areas: areas})
		}
		if hosts, err := r.client.Hosts(ctx); err == nil {
			add("hosts", &schemas.HostList{Hosts: hosts})
		}
		select {
		case <-second.C:
		case <-ctx.Done():
		}
	}
}
