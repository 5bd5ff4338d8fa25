package seeded

import (
	"context"
	"time"

	"github.com/areamesh/areamesh/internal/control/migration"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/process/bus"
	"github.com/areamesh/areamesh/internal/storage/store"
	"github.com/areamesh/areamesh/internal/testkit/simulator"
	"github.com/areamesh/areamesh/schemas"
)

const (
	playLasts = 10 * time.Second
	// longestFault bounds a pause, a cut-off and a message's delay.
	longestFault = 4 * time.Second
	// longOutage outlasts every deadline of a message or a claim.
	longOutage = 12 * time.Second
	// tombstoneLife is far shorter than the real one, so that late writes outlive a migration's tombstone.
	tombstoneLife = 50 * time.Millisecond
	jitter        = 8 * time.Millisecond
)

// setFaultRate sets the chance of each fault of the network and the store.
func (r *run) setFaultRate(rate float64) {
	r.faultRate = rate
	r.Network.Faults = simulator.Faults{Loss: rate, Delay: rate, Repeat: 2 * rate, Jitter: jitter}
	r.Storage.Faults = r.Network.Faults
	r.Storage.StaleReads = 2 * rate
}

// playWithFaults lets the game go on while faults strike. With a rate of 0 there are none but the long outage.
func (r *run) playWithFaults(rate float64, withLongOutage bool) {
	r.setFaultRate(rate)
	// A world that is always down gets little done, so some runs have few disruptions or none.
	r.disruptionRate = pick(r, []float64{0, 0.03, 0.08, 0.2})
	if r.Chance(0.4) {
		r.hinderSettling()
	}
	r.playFor(playLasts * 2 / 3)
	if withLongOutage {
		r.startOutage(longOutage)
		r.advance(longOutage)
		r.reach("long outage")
	}
	r.playFor(playLasts / 3)
	r.setFaultRate(0)
	r.playIsOver = true
}

func (r *run) playFor(length time.Duration) {
	for end := r.Uptime() + length; r.Uptime() < end && r.err == nil; r.advance(r.Between(0, 400*time.Millisecond)) {
		if r.faultRate > 0 && r.Chance(r.disruptionRate) {
			r.disrupt()
		}
		if r.Chance(0.2) {
			r.Operator.Go(r.transfer)
		}
		if r.Chance(0.1) {
			r.Operator.Go(r.reshape)
		}
		if r.Chance(0.03) {
			r.Operator.Go(r.moveShard)
		}
	}
}

// victims lists each service as often as it is to be struck.
var victims = []simulator.Service{
	simulator.Host, simulator.Host, simulator.Host, simulator.Host, simulator.Host, simulator.Router, simulator.Router,
	simulator.Balancer, simulator.Session, simulator.SceneRoom, simulator.Gateway,
}

// disrupt strikes one process, or the store.
func (r *run) disrupt() {
	service, length := pick(r, victims), r.Between(0, longestFault)
	p := pick(r, r.Processes(service))
	switch r.Random.IntN(12) {
	case 0, 1, 2:
		p.Kill()
		r.Start(service)
	case 3:
		p.Stop()
		r.Start(service)
	case 4, 5:
		p.Pause(length)
	case 6:
		p.CutOff(length)
	case 7, 8, 9:
		// The balancer takes three seconds to give up on a host.
		pick(r, r.Processes(simulator.Host)).GoUnheard(longestFault + length/2)
	case 10:
		r.Storage.Outage(length / 2)
	case 11:
		r.fillStorage(length / 2)
	}
}

// fillStorage has NATS meet a limit without warning, or report that its disk is short of room or full.
func (r *run) fillStorage(length time.Duration) {
	state := pick(r, []store.State{store.Sound, store.Low, store.Scarce, store.Full})
	r.Storage.Full = state == store.Sound
	r.Storage.Report(store.Condition{State: state})
	r.After(length, func() {
		r.Storage.Full = false
		r.Storage.Report(store.Condition{})
	})
	r.reach("full storage")
}

// hinderSettling often keeps a decision from an area, whether it is told or looks it up.
// Migrations then stay half done for seconds.
func (r *run) hinderSettling() {
	r.Network.Intercept(r.Subjects.Area("*"), func(d *simulator.Delivery) bool {
		return r.faultRate == 0 || !r.Chance(0.3) || simulator.Decode[pb.HolderCall](d.Data).GetSettle() == nil
	})
	r.Storage.Intercept(func(request *simulator.Request, serve func()) {
		serve()
		if request.Stream == simulator.Migrations && request.By.Service == string(simulator.Host) && r.faultRate > 0 {
			request.Unanswered = r.Chance(0.6)
		}
	})
}

// holdShelfWrite may keep a write from the shelf for long enough that its entity wakes and rests again meanwhile.
// It must be the outermost hook, so that the census sees the write when it lands.
func (r *run) holdShelfWrite(request *simulator.Request, serve func()) {
	if request.Stream != simulator.Shelf || request.Operation != simulator.Write || r.faultRate == 0 || !r.Chance(0.1) {
		serve()
		return
	}
	request.Unanswered = true
	r.After(r.Between(0, 2*longestFault), serve)
}

// interruptCheckpoint may stop a host between two chunks of a checkpoint, for long enough to be replaced.
func (r *run) interruptCheckpoint(write *simulator.Request) {
	chunk := write.Value
	if r.faultRate > 0 && chunk[kindAt] == kindCheckpoint && !isLastChunk(chunk) && write.By.Service == string(simulator.Host) && r.Chance(3*r.disruptionRate) {
		write.By.Pause(longestFault + time.Second)
	}
}

// transfer sends one thing from each of several areas to another, as one migration. It may be refused.
func (r *run) transfer(ctx context.Context) {
	areas := r.Map(mainRoom).Areas
	m := &pb.Migration{Cause: migration.CauseTransfer, Target: &pb.Holder{Area: pick(r, areas).Id, Room: mainRoom}, Arrival: &pb.Arrival{Inside: true}}
	for _, area := range areas {
		var things []uint64
		for _, e := range r.census.owned {
			if e.owner.at.Area == area.Id && (e.Type == robotType || e.Type == crateType) {
				things = append(things, e.ID)
			}
		}
		if len(things) > 0 && r.Chance(0.75) {
			source := &pb.Source{Holder: &pb.Holder{Area: area.Id, Room: mainRoom}, Entities: []uint64{pick(r, things)}}
			m.Sources = append(m.Sources, source)
		}
	}
	_ = bus.Call(ctx, r.Operator.Bus, r.Subjects.Migrate(), 3*time.Second, m, nil)
}

// reshape asks for a move, a split or a merge, beside those that the planner makes. It may be refused.
func (r *run) reshape(ctx context.Context) {
	command := &schemas.AreaCommand{Area: pick(r, pick(r, r.Maps()).Areas).Id, Host: pick(r, r.Processes(simulator.Host)).ID}
	_ = bus.Call(ctx, r.Operator.Bus, r.Subjects.Console(pick(r, []string{"move", "move", "split", "merge"})), time.Second, command, nil)
}

// moveShard may be refused.
func (r *run) moveShard(ctx context.Context) {
	number := uint32(r.Random.IntN(r.Configs.SceneRoom.Shards))
	command := &schemas.AreaCommand{Shard: &number, Host: pick(r, r.Processes(simulator.Host)).ID}
	_ = bus.Call(ctx, r.Operator.Bus, r.Subjects.Console("move"), time.Second, command, nil)
}
