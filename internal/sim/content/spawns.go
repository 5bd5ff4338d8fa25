package content

import (
	"encoding/json"
	"fmt"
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
