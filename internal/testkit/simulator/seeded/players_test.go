package seeded

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/areamesh/areamesh/internal/base/task"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/testkit/simulator"
	"github.com/areamesh/areamesh/pkg/client"
	"github.com/areamesh/areamesh/pkg/motion"
)

// player plays through the real client: in sessions of a few seconds while play lasts, and then
// once more, to show that their character is not left frozen.
type player struct {
	run     *run
	name    string
	machine *simulator.Machine
	// id and entity are known from the first session on.
	id     string
	entity uint64
	// connection is that of the latest session, which may be over.
	connection *client.Client
	// socializing is set while a request about guilds or mail is under way.
	socializing bool

	lastSerial int
	// acknowledged lists the serial numbers of the requests that succeeded.
	acknowledged []int
	lastError    error
	finished     bool
	// refused holds the serials of the requests that found storage full.
	refused []int
}

func (r *run) startPlayers() {
	for _, name := range playerNames {
		p := &player{run: r, name: name, machine: r.NewMachine(), lastError: errors.New("no session has ended")}
		r.players = append(r.players, p)
		r.Operator.Go(p.play)
	}
}

func (p *player) play(ctx context.Context) {
	for !p.run.playIsOver {
		p.lastError = p.inSession(ctx, p.playAWhile)
		_ = task.Sleep(ctx, p.run.Between(0, 2*time.Second))
	}
	_ = task.Sleep(ctx, longestFault)
	for !p.finished {
		p.lastError = p.inSession(ctx, p.playOnceMore)
		p.finished = p.lastError == nil
		_ = task.Sleep(ctx, 100*time.Millisecond)
	}
}

func (p *player) inSession(ctx context.Context, play func(context.Context, *client.Client) error) error {
	connecting, cancel := task.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	c, err := client.Connect(connecting, p.machine.Equip(client.Options{
		Name: p.name, RequestTimeout: 3 * time.Second, Reconnect: client.Reconnect{Base: 200 * time.Millisecond, Silence: time.Second},
	}))
	if err != nil {
		return err
	}
	defer c.Close()
	p.id = c.Self().Player
	p.entity = c.Self().Entity
	p.connection = c
	return play(ctx, c)
}

func (p *player) playAWhile(ctx context.Context, c *client.Client) error {
	r := p.run
	for end := r.Uptime() + r.Between(time.Second, 8*time.Second); r.Uptime() < end && !r.playIsOver && c.Err() == nil; {
		p.perhapsSocialize()
		// A refusal or a timeout is as good an outcome as any.
		switch r.Random.IntN(13) {
		case 0, 1:
			_ = c.SetInput(motion.Input{Forward: 1, Yaw: r.Random.Float64() * 6})
		case 2:
			_ = p.collect(ctx, c)
		case 3:
			p.loseConnection(r.Between(0, 2*time.Second))
		case 4:
			_ = p.trade(ctx, c)
		default:
			_ = p.ask(ctx, c, p.drawAction())
		}
		_ = task.Sleep(ctx, r.Between(0, 400*time.Millisecond))
	}
	return c.Err()
}

func (p *player) playOnceMore(ctx context.Context, c *client.Client) error {
	// A journey from before may still be under way.
	if err := p.ask(ctx, c, action{Kind: collect}); err != nil {
		return err
	}
	return p.run.vaultKnows(p)
}

func (p *player) loseConnection(length time.Duration) {
	p.machine.Cut()
	p.run.After(length, p.machine.Mend)
}

func (p *player) drawAction() action {
	a := p.run.drawAction(closeRoom)
	if other := pick(p.run, p.run.players); other != p && other.id != "" {
		a.Party = []string{other.id}
	}
	return a
}

// ask makes a request, which must be stored by the time that it succeeds.
func (p *player) ask(ctx context.Context, c *client.Client, a action) error {
	p.lastSerial++
	a.Serial = p.lastSerial
	err := c.Call(ctx, "act", a, nil)
	if refusal.Code(err) == refusal.StorageFull {
		p.refused = append(p.refused, a.Serial)
	}
	if err != nil {
		return err
	}
	p.acknowledged = append(p.acknowledged, a.Serial)
	p.run.fail(p.run.checkRequests(p))
	return nil
}

// collect makes a request of a crate, which may be in another area or room, or gone.
func (p *player) collect(ctx context.Context, c *client.Client) error {
	r := p.run
	crate := uint64(r.pickEntity(crateType))
	if crate == 0 {
		return nil
	}
	err := c.CallEntity(ctx, crate, "collect", nothing{}, nil)
	switch {
	case err == nil && r.census.find(crate) != nil:
		r.fail(fmt.Errorf("%w: %s was told that crate %d is collected, but it is stored", errRequest, p.name, crate))
	case refusal.Code(err) == refusal.NotFound:
		r.calledGone[crate] = "a request"
		r.fail(r.checkAddressees())
	}
	return err
}
