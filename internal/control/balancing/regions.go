package balancing

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/base/task"
	"github.com/areamesh/areamesh/internal/control/catalog"
	"github.com/areamesh/areamesh/internal/control/regions"
	"github.com/areamesh/areamesh/internal/model/geo"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/process/bus"
)

// newcomerWait lets gateways that start together, or answer the same plan, be planned for together.
const newcomerWait = 50 * time.Millisecond

// regionPlanning publishes which gateway serves whom. Of several balancers, the one with the lowest id does.
type regionPlanning struct {
	*Service
	// planner is nil while this balancer is not the one that plans.
	planner *regions.Planner

	lock     sync.Mutex
	censuses map[string]heardCensus
	// beating holds the gateways that have a heartbeat.
	beating map[string]bool
	// hasNewcomer is set by a gateway's first heartbeat and by its first census. The next plan then goes early.
	hasNewcomer bool
	news        task.Signal
}

type heardCensus struct {
	*pb.GatewayCensus
	at time.Duration
}

func newRegionPlanning(s *Service) (*regionPlanning, error) {
	p := &regionPlanning{Service: s, censuses: map[string]heardCensus{}, beating: map[string]bool{}}
	s.beats.Observe(p.noteBeat)
	_, err := s.node.Bus.Subscribe(s.node.Subjects.GatewayCensus(), "", p.receiveCensus)
	return p, err
}

func (p *regionPlanning) noteBeat(id string, beat *pb.Heartbeat) {
	defer p.news.Raise()
	p.lock.Lock()
	defer p.lock.Unlock()
	if beat.GetService() != catalog.GatewayService {
		delete(p.beating, id)
		return
	}
	p.hasNewcomer = p.hasNewcomer || !p.beating[id]
	p.beating[id] = true
}

func (p *regionPlanning) receiveCensus(m bus.Message) {
	census := &pb.GatewayCensus{}
	if proto.Unmarshal(m.Data, census) != nil {
		return
	}
	defer p.news.Raise()
	p.lock.Lock()
	defer p.lock.Unlock()
	if p.beating[census.Gateway] {
		p.hasNewcomer = p.hasNewcomer || p.censuses[census.Gateway].GatewayCensus == nil
		p.censuses[census.Gateway] = heardCensus{census, p.node.Clock.Uptime()}
	}
}

func (p *regionPlanning) run(ctx context.Context) {
	for ctx.Err() == nil {
		p.publish()
		interval, cancel := task.WithTimeout(ctx, regions.Interval)
		early := p.news.Until(interval, p.takeNewcomer) == nil
		cancel()
		if early && task.Sleep(ctx, newcomerWait) == nil {
			p.takeNewcomer()
		}
	}
}

func (p *regionPlanning) takeNewcomer() bool {
	p.lock.Lock()
	defer p.lock.Unlock()
	had := p.hasNewcomer
	p.hasNewcomer = false
	return had
}

func (p *regionPlanning) publish() {
	var gateways, balancers []*pb.Heartbeat
	for _, beat := range catalog.Fresh(p.beats, p.node.Clock.Now()) {
		switch beat.Service {
		case catalog.GatewayService:
			gateways = append(gateways, beat)
		case p.node.Service:
			balancers = append(balancers, beat)
		}
	}
	if len(gateways) < 2 || len(balancers) == 0 || slices.MinFunc(balancers, lowerID).Id != p.node.ID {
		p.planner = nil
		return
	}
	plan := &pb.GatewayPlan{}
	if p.planner == nil {
		// The answers to this plan say where the last planner stopped.
		p.planner = regions.NewPlanner(cmp.Or(p.config.Regions, regions.DefaultPolicy))
	} else {
		plan = p.planner.Plan(p.surveyGateways(gateways))
	}
	bus.Publish(p.node.Bus, p.node.Subjects.GatewayPlan(), plan)
}

func lowerID(a, b *pb.Heartbeat) int { return cmp.Compare(a.Id, b.Id) }

// surveyGateways leaves out a gateway that does not answer with a census, since its loop may be stuck.
func (p *regionPlanning) surveyGateways(beats []*pb.Heartbeat) regions.Survey {
	world := p.world()
	survey := regions.Survey{StartRoom: world.Start}
	for _, point := range world.Scenes[world.Start].SpawnPoints {
		survey.SpawnPoints = append(survey.SpawnPoints, geo.Point(point))
	}
	p.lock.Lock()
	defer p.lock.Unlock()
	now := p.node.Clock.Uptime()
	maps.DeleteFunc(p.censuses, func(_ string, census heardCensus) bool { return now-census.at > regions.Life })
	for _, beat := range beats {
		if census, heard := p.censuses[beat.Id]; heard && !beat.Draining {
			survey.Gateways = append(survey.Gateways, regions.Gateway{ID: beat.Id, Busy: beat.Busy, Census: census.GatewayCensus})
		}
	}
	return survey
}
