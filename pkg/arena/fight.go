package arena

import (
	"time"

	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/pkg/motion"
)

// fightLasts is how long a player is in a fight after each wound.
const fightLasts = 5 * time.Second

var errInFight = game.Refuse("in_fight", "you cannot leave until %v after your last wound", fightLasts)

// fights keeps the wounded where they are: no journey and no logout takes them out of reach.
type fights struct {
	// endsAt is in Unix milliseconds.
	endsAt *game.Trait[int64]
}

func declareFights(g *game.Game) *fights {
	f := &fights{endsAt: game.NewTrait(g, "fight_ends_at", int64(0), game.ServerOnly)}
	g.Player().With(f.endsAt)
	g.OnTravel(func(c *game.Context, _ game.Journey) error {
		if f.timeLeft(c, c) > 0 {
			return errInFight
		}
		return nil
	})
	g.OnRoomAction(f.checkRoomAction)
	g.OnLogout(func(c *game.Context) time.Duration { return f.timeLeft(c, c) })
	// A fight can outlast the longest delay of a logout. Whoever comes straight back is not protected.
	g.OnJoin(func(c *game.Context, _ map[string]any) error {
		if f.timeLeft(c, c) > 0 {
			state := c.Self().Motion()
			state.Stance &^= motion.Loading
			c.SetMotion(state)
		}
		return nil
	})
	return f
}

// begin starts a fight for the hook's player, or makes theirs last longer.
func (f *fights) begin(c *game.Context) { f.endsAt.Set(c, c.Now().Add(fightLasts).UnixMilli()) }

func (f *fights) end(c *game.Context) { f.endsAt.Set(c, 0) }

func (f *fights) timeLeft(c *game.Context, player game.Readable) time.Duration {
	return max(0, time.UnixMilli(f.endsAt.Get(player)).Sub(c.Now()))
}

// checkRoomAction keeps a room's owner from sending others out of a fight.
func (f *fights) checkRoomAction(c *game.Context, action game.RoomAction) error {
	bounds := c.Geometry().Bounds
	middle := bounds.Min.Add(bounds.Max).Scale(0.5)
	for _, other := range c.Around(middle, cloneReach) {
		sentBack := action.Kind == "close" || action.Kind == "expel" && action.Player == other.Owner()
		if sentBack && other.IsPlayer() && f.timeLeft(c, other) > 0 {
			return game.Refuse("in_fight", "that would send a player out of a fight")
		}
	}
	return nil
}
