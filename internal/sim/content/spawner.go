package content

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/areamesh/areamesh/internal/model/belonging"
	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/geo"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/worldfile"
	"github.com/areamesh/areamesh/internal/sim/untyped"
	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/pkg/motion"
)

const (
	spawnerType = belonging.SpawnerType
	// broodSize bounds what one spawner tracks, and so spawns in a tick. A larger count is a chain of them.
	broodSize = 200
	retryWait = 2 * time.Second

	fillTimer, retryTimer = reserved + "fill", reserved + "retry"
	spawnedTrait          = reserved + "spawned"
	dutyTrait             = belonging.SpawnerTrait
	checkMessage          = reserved + "check"
	goneMessage           = reserved + "gone"
	retireMessage         = reserved + "retire"
	revisionMessage       = reserved + "revision"
)

// plan is one of a scene's spawns. Its digest tells whether it has changed.
type plan struct {
	*worldfile.Spawn
	template *untyped.Template
	digest   string
}

// post is the scene entity's note of a spawner, or of a portal.
type post struct {
	Spawner game.ID `json:"id"`
	Digest  string  `json:"digest"`
}

// spawnPost is a post that also counts the edits of its spawn.
type spawnPost struct {
	post
	Revision int `json:"revision,omitempty"`
}

// duty is a spawner's state.
type duty struct {
	Spawn  string `json:"spawn"`
	Digest string `json:"digest"`
	// Due holds when each missing entity is to be spawned, in Unix milliseconds, earliest first.
	Due []int64 `json:"due"`
	// Rest is the part of the count that is still to be handed to the next spawner of the chain.
	Rest int `json:"rest"`
	// Next is that spawner, once it exists.
	Next game.ID `json:"next,omitempty"`
	// Revision is the number of the last edit that the spawner has followed.
	Revision int `json:"revision,omitempty"`
	// Spent counts the entities that are gone and, with a respawn of 0, never come back.
	Spent int `json:"spent,omitempty"`
	// Surplus counts the entities that outlive a lowered count. So many are not replaced when they go.
	Surplus int `json:"surplus,omitempty"`
}

// departure tells a spawner that one of its entities is gone.
type departure struct {
	// MadeWay is set if it went only because the spawn was edited.
	MadeWay bool `json:"made_way,omitempty"`
}

func newDuty(spawn, digest string, count int) duty {
	own := min(count, broodSize)
	return duty{Spawn: spawn, Digest: digest, Due: make([]int64, own), Rest: count - own}
}

// spawners keeps each room's entities in step with its scene's spawns. Every step commits together
// with the spawns and durable messages that it causes, so a crash neither repeats nor loses one.
type spawners struct {
	// plans is by scene, then by name.
	plans    map[string]map[string]*plan
	kind     *game.Type
	posts    *game.Record[spawnPost]
	duty     *game.Trait[duty]
	brood    *game.Record[game.ID]
	spawned  *game.Trait[bool]
	retire   *game.Message[struct{}]
	revision *game.Message[revision]
	gone     *game.Message[departure]
	// portals are reconciled in the same turn.
	portals *portals
}

func addSpawners(rules *entity.Rules, w *worldfile.World, doors *portals) error {
	s := &spawners{portals: doors, plans: map[string]map[string]*plan{}}
	if err := untyped.Declare("names that start with "+reserved+" are reserved", func() { s.declare(rules) }); err != nil {
		return err
	}
	for _, scene := range w.SceneNames() {
		spawns := w.Scenes[scene].Spawns
		s.plans[scene] = map[string]*plan{}
		for _, name := range sortedKeys(spawns) {
			p, err := newPlan(rules, spawns[name])
			if err != nil {
				return fmt.Errorf("scenes.%s.spawns.%s: %w", scene, name, err)
			}
			s.plans[scene][name] = p
		}
	}
	return nil
}

func newPlan(rules *entity.Rules, spawn *worldfile.Spawn) (*plan, error) {
	m, err := untyped.NewTemplate(rules, spawn.Type)
	if err != nil {
		return nil, err
	}
	for _, trait := range sortedKeys(spawn.Traits) {
		if err := m.Set(rules, trait, spawn.Traits[trait]); err != nil {
			return nil, err
		}
	}
	// Stored digests must outlive releases, so this does not depend on the shape of world.Spawn.
	hash := xxhash.New()
	if err := json.NewEncoder(hash).Encode([]any{spawn.Type, spawn.At, spawn.Count, spawn.Radius, spawn.Respawn}); err != nil {
		return nil, err
	}
	for _, t := range m.Traits {
		_, _ = fmt.Fprintf(hash, "%s=%s\n", t.Field.Name, t.Value)
	}
	m.Traits = append(m.Traits, untyped.FirstValue{Field: rules.Traits[spawnedTrait].Field, Value: []byte("true")})
	return &plan{spawn, m, strconv.FormatUint(hash.Sum64(), 36)}, nil
}

func (s *spawners) declare(rules *entity.Rules) {
	g := untyped.GameOf(rules)
	s.posts = game.NewRecord[spawnPost](g, reserved+"spawners", game.ServerOnly)
	s.brood = game.NewRecord[game.ID](g, reserved+"brood", game.ServerOnly)
	s.duty = game.NewTrait(g, dutyTrait, duty{}, game.ServerOnly)
	s.spawned = game.NewTrait(g, spawnedTrait, false, game.ServerOnly)

	// These messages lose their point once the addressee is gone.
	s.retire = game.NewMessage[struct{}](g, retireMessage).OnStranded(func(*game.Context, struct{}) {})
	s.gone = game.NewMessage[departure](g, goneMessage).OnStranded(func(*game.Context, departure) {})
	s.revision = game.NewMessage[revision](g, revisionMessage).OnStranded(func(*game.Context, revision) {})
	s.revision.OnReturn(g.Scene(), func(*game.Context, game.Sender, revision) {})
	s.retire.OnReturn(g.Scene(), func(*game.Context, game.Sender, struct{}) {})

	// One apply may take away both a spawn and its type.
	rules.Unknown = entity.NewType("")
	s.makeSpawnable(rules.Unknown)
	for name, kind := range rules.Types {
		if name != entity.PlayerType && name != entity.SceneType && name != entity.AreaType {
			s.makeSpawnable(kind)
		}
	}

	start := func(c *game.Context) { attempt(c, 0) }
	g.Scene().OnSpawn(s.schedule).OnReload(s.schedule).OnTimer(fillTimer, s.reconcile).OnTimer(retryTimer, start)
	game.NewMessage[struct{}](g, checkMessage).On(g.Scene(), func(c *game.Context, _ game.Sender, _ struct{}) error {
		start(c)
		return nil
	})
	s.kind = g.Type(spawnerType, s.duty).OnSpawn(func(c *game.Context) { c.ShowOnlyTo() })
	s.kind.OnSpawn(s.arm).OnReload(s.countSpent).OnReload(s.arm).OnTimer(fillTimer, s.fill).OnTimer(retryTimer, s.arm)
	s.retire.On(s.kind, s.disband)
	s.revision.On(s.kind, s.revise).OnReturn(s.kind, func(*game.Context, game.Sender, revision) {})
	s.gone.On(s.kind, s.mourn)
}

func (s *spawners) makeSpawnable(kind *entity.Type) {
	kind.Messages[retireMessage] = func(turn *entity.Turn, _ *pb.Sender, _ []byte) error {
		s.spawned.Set(untyped.ContextOf(turn), false)
		untyped.ContextOf(turn).Remove()
		return nil
	}
	kind.Messages[revisionMessage] = func(turn *entity.Turn, from *pb.Sender, data []byte) error {
		var edit revision
		if err := json.Unmarshal(data, &edit); err != nil {
			return err
		}
		s.makeWay(untyped.ContextOf(turn), game.ID(from.GetId()), edit)
		return nil
	}
	own := kind.Remove
	kind.Remove = func(turn *entity.Turn) error {
		if c := untyped.ContextOf(turn); s.spawned.Has(c) && s.spawned.Get(c) {
			if err := reportGone(turn); err != nil {
				return err
			}
		}
		if own == nil {
			return nil
		}
		return own(turn)
	}
}

// reportGone does not wait for the turn to succeed: the entity goes even if its own remove hook fails.
func reportGone(turn *entity.Turn) error {
	self := turn.Self()
	id, err := turn.World().NewID()
	if err == nil {
		parcel := &pb.Parcel{From: self.AsSender(), To: self.Origin, Name: goneMessage, Data: []byte("{}")}
		e := &entity.Entity{ID: id, Type: entity.ParcelType, Parcel: parcel}
		e.Motion.Position = self.Motion.Position
		turn.World().Spawn(e)
	}
	return err
}

// attempt sets the fill timer, and a second that rings only if filling fails, as in a full area.
func attempt(c *game.Context, wait time.Duration) {
	c.After(fillTimer, wait)
	c.After(retryTimer, wait+retryWait)
}

// schedule posts its letter at once, so that no mistake of a scene's script in the same turn can undo it.
// If a crash loses the letter, the reload that follows posts another.
func (s *spawners) schedule(c *game.Context) {
	pending := len(s.plans[c.Scene()]) > 0 || s.portals.pending(c)
	for range s.posts.Rows(c) {
		pending = true
	}
	if turn := untyped.TurnOf(c); pending {
		turn.World().Send(turn.Self(), &pb.Letter{To: turn.Self().ID, Name: checkMessage, Data: []byte("{}")})
	}
}

func (s *spawners) reconcile(c *game.Context) {
	c.Cancel(retryTimer)
	s.portals.reconcile(c, s.retire)
	plans := s.plans[c.Scene()]
	for name, p := range s.posts.Rows(c) {
		switch now := plans[name]; {
		case now == nil:
			s.retire.SendDurable(c, p.Spawner, struct{}{})
			s.posts.Remove(c, name)
		case now.digest != p.Digest:
			p.Digest = now.digest
			p.Revision++
			s.posts.Set(c, name, p)
			s.revision.SendDurable(c, p.Spawner, revision{
				Scene: c.Scene(), Spawn: name, Digest: p.Digest, Number: p.Revision,
				Count: now.Count, Type: now.Type, At: now.At, Respawn: now.Respawn,
			})
		}
	}
	for _, name := range sortedKeys(plans) {
		if _, posted := s.posts.Get(c, name); !posted {
			p := plans[name]
			id := c.Spawn(s.kind, geo.Point(p.At), s.duty.Is(newDuty(name, p.digest, p.Count)))
			s.posts.Set(c, name, spawnPost{post: post{id, p.digest}})
		}
	}
}

func (s *spawners) arm(c *game.Context) {
	switch d := s.duty.Get(c); {
	case d.Rest > 0:
		attempt(c, 0)
	case len(d.Due) > 0:
		attempt(c, time.Duration(max(0, d.Due[0]-c.Now().UnixMilli()))*time.Millisecond)
	}
}

func (s *spawners) fill(c *game.Context) {
	d := s.duty.Get(c)
	p := s.plans[c.Scene()][d.Spawn]
	if p == nil || p.digest != d.Digest {
		// Either word of the change is on the way, or this host has yet to hear of the new file.
		return
	}
	c.Cancel(retryTimer)
	if !aiAt(untyped.TurnOf(c).World().Scene(), p.At) {
		return
	}
	for ; len(d.Due) > 0 && d.Due[0] <= c.Now().UnixMilli(); d.Due = d.Due[1:] {
		id, err := p.template.Spawn(untyped.TurnOf(c), freeGround(c, geo.Point(p.At), p.Radius))
		if err != nil {
			c.Fail(fmt.Errorf("spawn %s: %w", d.Spawn, err))
			return
		}
		s.brood.Set(c, id.String(), id)
	}
	if d.Rest > 0 {
		d.Next = c.Spawn(s.kind, c.Position(), s.duty.Is(newDuty(d.Spawn, d.Digest, d.Rest)))
		s.brood.Set(c, d.Next.String(), d.Next)
		d.Rest = 0
	}
	s.duty.Set(c, d)
	s.arm(c)
}

// aiAt goes by place, since a new spawner may not yet have migrated to the area that it stands in.
func aiAt(scene *worldfile.Scene, at worldfile.Point) bool {
	for _, area := range scene.Areas {
		if area.Contains(at) {
			return area.AI
		}
	}
	return scene.AI
}

func (s *spawners) mourn(c *game.Context, from game.Sender, why departure) error {
	if _, ours := s.brood.Get(c, from.ID.String()); !ours {
		return nil
	}
	s.brood.Remove(c, from.ID.String())
	d := s.duty.Get(c)
	switch p := s.plans[c.Scene()][d.Spawn]; {
	case d.Surplus > 0:
		d.Surplus--
	case why.MadeWay || p == nil:
		d.Due = append(d.Due, c.Now().UnixMilli())
	case p.Respawn == 0:
		d.Spent++
	default:
		d.Due = append(d.Due, c.Now().Add(untyped.Seconds(p.Respawn)).UnixMilli())
	}
	slices.Sort(d.Due)
	s.duty.Set(c, d)
	s.arm(c)
	return nil
}

func (s *spawners) disband(c *game.Context, _ game.Sender, _ struct{}) error {
	for _, id := range s.brood.Rows(c) {
		s.retire.SendDurable(c, id, struct{}{})
	}
	c.Remove()
	return nil
}

// freeGround picks a place within a radius where a character can stand.
func freeGround(c *game.Context, center motion.Vec, radius float64) motion.Vec {
	const tries = 32
	g, body := c.Geometry(), motion.Vec{X: 2 * motion.CharacterRadius, Y: motion.CharacterHeight, Z: 2 * motion.CharacterRadius}
	for range tries {
		// Drawn from a square, as sines differ between processors and would spoil a replay.
		offset := motion.Vec{X: c.Rand().Float64() - 0.5, Z: c.Rand().Float64() - 0.5}.Scale(2)
		p := center.Add(offset.Scale(radius))
		p.Y = g.Ground(p)
		if offset.Length() <= 1 && g.Bounds.Contains(p) && !g.Blocked(motion.Standing(p, body)) {
			return p
		}
	}
	return g.Free(g.Bounds.Clamp(center), g.Bounds)
}
