package seeded

import (
	"context"
	"strconv"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/base/task"
	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/process/bus"
	"github.com/areamesh/areamesh/internal/storage/outbox"
	"github.com/areamesh/areamesh/internal/testkit/simulator"
	"github.com/areamesh/areamesh/schemas"
)

// forgetReceipts gives each copy of a command a key of its own.
func (r *run) forgetReceipts() {
	copies := 0
	r.Network.Intercept(r.Subjects.BackendCommand(), func(d *simulator.Delivery) bool {
		copies++
		request := simulator.Decode[schemas.CommandRequest](d.Data)
		request.IdempotencyKey += strconv.Itoa(copies)
		d.Data = must(proto.Marshal(request))
		return true
	})
}

// commandTwice sends each command under a second key too, whose outcome nobody hears.
func (r *run) commandTwice() {
	r.Network.Intercept(r.Subjects.BackendCommand(), func(d *simulator.Delivery) bool {
		request := simulator.Decode[schemas.CommandRequest](d.Data)
		if request.IdempotencyKey == "order 0" {
			request.IdempotencyKey = "shadow"
			r.Operator.Go(func(ctx context.Context) {
				_ = bus.Call(ctx, r.Operator.Bus, r.Subjects.BackendCommand(), backendTimeout, request, nil)
			})
		}
		return true
	})
}

// acknowledgeItemsEarly answers some writes of the outbox as if they had landed, and leaves the rest to then.
func (r *run) acknowledgeItemsEarly(then func(name string, data []byte)) {
	r.Storage.Intercept(func(request *simulator.Request, serve func()) {
		if request.Stream != simulator.Outbox || request.Operation != simulator.Write || r.playIsOver || !r.Chance(0.2) {
			serve()
			return
		}
		request.Err = nil
		then(request.Key, request.Value)
	})
}

func (r *run) loseItems() { r.acknowledgeItemsEarly(func(string, []byte) {}) }

func (r *run) overtakeBatches() {
	r.acknowledgeItemsEarly(func(name string, data []byte) {
		r.After(2*time.Second, func() { _ = r.Storage.Direct.Outbox.Append(direct, name, data) })
	})
}

// watchMemory shows look every entity that a running area has, ten times a second while play lasts.
func (r *run) watchMemory(look func(*entity.Entity)) {
	r.Operator.Go(func(ctx context.Context) {
		for !r.playIsOver && task.Sleep(ctx, 100*time.Millisecond) == nil {
			for _, room := range r.MapsWithShards() {
				for _, placed := range room.Areas {
					if running := r.RunningArea(placed); running != nil {
						running.Residents(func(e *entity.Entity) bool {
							look(e)
							return true
						})
					}
				}
			}
		}
	})
}

func (r *run) publishFromMemory() {
	r.watchMemory(func(e *entity.Entity) { must(outbox.Append(direct, r.Storage.Direct.Outbox, e.Unpublished)) })
}

func (r *run) runJobsFromMemory() {
	job := entity.RulesOf(r.Options.Game).Jobs[reportJob]
	r.watchMemory(func(e *entity.Entity) {
		if p := e.Parcel; p.GetJob() != nil && p.Kind == pb.Parcel_CALL {
			r.Operator.Go(func(ctx context.Context) { _, _ = job.Run(ctx, &pb.JobRun{Id: p.Job.Id, Data: p.Data}) })
		}
	})
}

func (r *run) jobResultTwice() { r.copyReplies(entity.JobPrefix + reportJob) }
