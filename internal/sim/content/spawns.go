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
	// maxChildren bounds the entities that one spawner tracks, and so makes in a tick. A larger count takes
	// a chain of spawners, each the child of the one before.
	maxChildren = 200
	// retryWait is the pause before a fill that failed is tried again.
	retryWait = 2 * time.Second

	// These names are stored with entities, so they never change.
	fillTimer       = reserved + "fill"
	retryTimer      = reserved + "retry"
	spawnedTrait    = reserved + "spawned"
	stateTrait      = belonging.SpawnerTrait
	checkMessage    = reserved + "check"
	goneMessage     = reserved + "gone"
	retireMessage   = reserved + "retire"
	revisionMessage = reserved + "revision"
)

// spawnPlan is one of a scene's spawns. Its digest tells whether it has changed.
type spawnPlan struct {
	*worldfile.Spawn
	template *untyped.Template
	digest   string
}

// listing is a row in which the scene entity notes a spawner or a portal that it has made, and the digest of what it was made from.
type listing struct {
	Entity game.ID `json:"id"`
	Digest string  `json:"digest"`
}

// spawnListing is the listing of a spawner. It also counts the edits of the spawn.
type spawnListing struct {
	listing
	Revision int `json:"revision,omitempty"`
}

// spawners keeps each room's entities in step with its scene's spawns. The scene entity makes a spawner for each
// spawn (this file), a spawner makes its children (spawner.go), and a child reports its own end (spawned.go).
//
// Every step commits together with the spawns and durable messages that it causes, so a crash neither repeats nor loses one.
type spawners struct {
	// plans is by scene, then by name.
	plans map[string]map[string]*spawnPlan
	kind  *game.Type
	// listings is on the scene entity, by the spawn's name.
	listings *game.Record[spawnListing]
	// state and children are on a spawner.
	state    *game.Trait[spawnerState]
	children *game.Record[game.ID]
	// spawned is true on an entity whose spawner must hear of its end.
	spawned *game.Trait[bool]
	// retire removes its addressee, revision tells of an edit, and gone tells a spawner that a child has ended.
	retire   *game.Message[struct{}]
	revision *game.Message[revision]
	gone     *game.Message[goneReport]
	// portals are reconciled in the same turn.
	portals *portals
}

func addSpawners(rules *entity.Rules, w *worldfile.World, p *portals) error {
	s := &spawners{portals: p, plans: map[string]map[string]*spawnPlan{}}
	if err := untyped.Declare("names that start with "+reserved+" are reserved", func() { s.declare(rules) }); err != nil {
		return err
	}
	for _, scene := range w.SceneNames() {
		spawns := w.Scenes[scene].Spawns
		s.plans[scene] = map[string]*spawnPlan{}
		for _, name := range sortedKeys(spawns) {
			p, err := newSpawnPlan(rules, spawns[name])
			if err != nil {
				return fmt.Errorf("scenes.%s.spawns.%s: %w", scene, name, err)
			}
			s.plans[scene][name] = p
		}
	}
	return nil
}

func newSpawnPlan(rules *entity.Rules, spawn *worldfile.Spawn) (*spawnPlan, error) {
	m, err := untyped.NewTemplate(rules, spawn.Type)
	if err != nil {
		return nil, err
	}
	for _, trait := range sortedKeys(spawn.Traits) {
		if err := m.Set(rules, trait, spawn.Traits[trait]); err != nil {
			return nil, err
		}
	}
	// Stored digests must outlive releases, so this does not depend on the shape of worldfile.Spawn.
	hash := xxhash.New()
	if err := json.NewEncoder(hash).Encode([]any{spawn.Type, spawn.At, spawn.Count, spawn.Radius, spawn.Respawn}); err != nil {
		return nil, err
	}
	for _, t := range m.Traits {
		_, _ = fmt.Fprintf(hash, "%s=%s\n", t.Field.Name, t.Value)
	}
	m.Traits = append(m.Traits, untyped.FirstValue{Field: rules.Traits[spawnedTrait].Field, Value: []byte("true")})
	return &spawnPlan{spawn, m, strconv.FormatUint(hash.Sum64(), 36)}, nil
}

func (s *spawners) declare(rules *entity.Rules) {
	g := untyped.GameOf(rules)
	s.listings = game.NewRecord[spawnListing](g, reserved+"spawners", game.ServerOnly)
	s.children = game.NewRecord[game.ID](g, reserved+"brood", game.ServerOnly)
	s.state = game.NewTrait(g, stateTrait, spawnerState{}, game.ServerOnly)
	s.spawned = game.NewTrait(g, spawnedTrait, false, game.ServerOnly)

	// These messages lose their point once the addressee is gone.
	s.retire = game.NewMessage[struct{}](g, retireMessage).OnStranded(func(*game.Context, struct{}) {})
	s.gone = game.NewMessage[goneReport](g, goneMessage).OnStranded(func(*game.Context, goneReport) {})
	s.revision = game.NewMessage[revision](g, revisionMessage).OnStranded(func(*game.Context, revision) {})
	s.revision.OnReturn(g.Scene(), func(*game.Context, game.Sender, revision) {})
	s.retire.OnReturn(g.Scene(), func(*game.Context, game.Sender, struct{}) {})

	// One edit of the file may take away both a spawn and its type, whose entities must still obey retire.
	rules.Unknown = entity.NewType("")
	s.makeSpawnable(rules.Unknown)
	for name, kind := range rules.Types {
		if name != entity.PlayerType && name != entity.SceneType && name != entity.AreaType && name != entity.AccountType {
			s.makeSpawnable(kind)
		}
	}

	start := func(c *game.Context) { setFillTimers(c, 0) }
	g.Scene().OnSpawn(s.requestCheck).OnReload(s.requestCheck).OnTimer(fillTimer, s.reconcile).OnTimer(retryTimer, start)
	game.NewMessage[struct{}](g, checkMessage).On(g.Scene(), func(c *game.Context, _ game.Sender, _ struct{}) error {
		start(c)
		return nil
	})
	s.kind = g.Type(spawnerType, s.state).OnSpawn(func(c *game.Context) { c.ShowOnlyTo() })
	s.kind.OnSpawn(s.scheduleFill).OnReload(s.countSpent).OnReload(s.scheduleFill).OnTimer(fillTimer, s.fill).OnTimer(retryTimer, s.scheduleFill)
	s.retire.On(s.kind, s.retireWithChildren)
	s.revision.On(s.kind, s.revise).OnReturn(s.kind, func(*game.Context, game.Sender, revision) {})
	s.gone.On(s.kind, s.childGone)
}

// setFillTimers sets the fill timer, and the retry timer. A fill that succeeds cancels that, so it rings only after
// one that has failed, as in a full area.
func setFillTimers(c *game.Context, wait time.Duration) {
	c.After(fillTimer, wait)
	c.After(retryTimer, wait+retryWait)
}

// requestCheck sends the scene entity a message that makes it reconcile. It sends at once, not when the turn
// has succeeded, so that a failure of the scene's script in the same turn cannot undo it. If a crash loses
// the message, the reload that follows sends another.
func (s *spawners) requestCheck(c *game.Context) {
	pending := len(s.plans[c.Scene()]) > 0 || s.portals.pending(c)
	for range s.listings.Rows(c) {
		pending = true
	}
	if turn := untyped.TurnOf(c); pending {
		turn.World().Send(turn.Self(), &pb.Letter{To: turn.Self().ID, Name: checkMessage, Data: []byte("{}")})
	}
}

// reconcile runs on the scene entity. It makes, revises and retires spawners and portals until they match the scene.
func (s *spawners) reconcile(c *game.Context) {
	c.Cancel(retryTimer)
	s.portals.reconcile(c, s.retire)
	plans := s.plans[c.Scene()]
	for name, p := range s.listings.Rows(c) {
		switch now := plans[name]; {
		case now == nil:
			s.retire.SendDurable(c, p.Entity, struct{}{})
			s.listings.Remove(c, name)
		case now.digest != p.Digest:
			p.Digest = now.digest
			p.Revision++
			s.listings.Set(c, name, p)
			s.revision.SendDurable(c, p.Entity, revision{
				Scene: c.Scene(), Spawn: name, Digest: p.Digest, Number: p.Revision,
				Count: now.Count, Type: now.Type, At: now.At, Respawn: now.Respawn,
			})
		}
	}
	for _, name := range sortedKeys(plans) {
		if _, listed := s.listings.Get(c, name); !listed {
			p := plans[name]
			id := c.Spawn(s.kind, geo.Point(p.At), s.state.Is(newSpawnerState(name, p.digest, p.Count)))
			s.listings.Set(c, name, spawnListing{listing: listing{id, p.digest}})
		}
	}
}
