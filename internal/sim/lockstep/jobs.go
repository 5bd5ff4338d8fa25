package lockstep

import (
	"context"

	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/base/task"
	"github.com/areamesh/areamesh/internal/control/migration"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/process/bus"
)

// maxJobsRunning bounds the jobs under way at once, when Faults.Call steps the world in the middle of one.
const maxJobsRunning = 4

// runTasks runs the services until each of them waits.
func (w *World) runTasks() { w.scheduler.Advance(0) }

// settle has the host carry out all that the areas ask for, and then runs the jobs that this leads to.
func (w *World) settle() {
	w.faultsChanged.Raise()
	w.host.Save()
	w.runTasks()
	w.host.Publish()
	w.runTasks()
	for len(w.jobs) > 0 && w.jobsRunning < maxJobsRunning {
		job := w.jobs[0]
		w.jobs = w.jobs[1:]
		w.jobsRunning++
		job()
		w.runTasks()
		w.jobsRunning--
	}
}

// queueJob puts a job behind the requests that the host has already set out to make.
func (w *World) queueJob(job func()) {
	w.scheduler.After(0, func() { w.jobs = append(w.jobs, job) })
}

// queuedBus is the host's bus. It makes a job of each request, so that migrations, journeys and
// checks happen one after the other, and a game's tests do not depend on how they would interleave.
type queuedBus struct {
	bus.Bus
	w *World
}

func (b queuedBus) Request(ctx context.Context, m bus.Message) (reply bus.Message, err error) {
	w := b.w
	queue := &w.jobs
	if w.slowDelivery && w.movesParcels(m) {
		queue = &w.nextJobs
	}
	// Like a request that has left a real host, this one goes on if its area stops.
	_ = task.Await(context.WithoutCancel(ctx), func(wake func()) {
		*queue = append(*queue, func() {
			reply, err = w.node.Bus.Request(w.ctx, m)
			wake()
		})
	})
	return reply, err
}

func (w *World) movesParcels(m bus.Message) bool {
	move := &pb.Migration{}
	return m.Subject == w.node.Subjects.Migrate() && proto.Unmarshal(m.Data, move) == nil && move.Cause == migration.CauseMessage
}

// Send makes a job of each logout that an area asks for.
func (b queuedBus) Send(m bus.Message) {
	w := b.w
	if m.Subject != w.node.Subjects.Leave() {
		b.Bus.Send(m)
		return
	}
	presence := &pb.Presence{}
	w.fail(proto.Unmarshal(m.Data, presence))
	w.queueLogout(presence)
}
