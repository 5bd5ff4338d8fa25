// Package area simulates one area as a pure state machine. Ticks, inputs and calls go in; the feed,
// updates for gateways, journal entries and other effects come out. It owns no socket, clock or
// goroutine, and its results never depend on map order.
package area

import (
	"cmp"
	"maps"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/feed"
	"github.com/areamesh/areamesh/internal/model/geo"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/worldfile"
	"github.com/areamesh/areamesh/pkg/motion"
)

// MaxEntities bounds the entities of one area, those on their way in included.
const MaxEntities = 100_000

// Config is what an area needs besides its journal.
type Config struct {
	ID    string
	Epoch uint64
	// Map must hold the area.
	Map *pb.RoomMap
	Setting
	// GraceSeconds is how long a silent player's entity waits for a resume.
	GraceSeconds float64
	// NewID returns an id that no entity ever had, or 0 if it has none just now.
	NewID func() uint64
	// Watch, if set, is told which game code is running.
	Watch *HookWatch
}

// Setting is what an area takes from the world file and the game. A scene's areas may share one.
type Setting struct {
	Scene    *worldfile.Scene
	Rules    *entity.Rules
	Geometry *motion.Geometry
	// SceneFile and RulesFile are where Scene and Rules come from, for recordings.
	SceneFile, RulesFile *worldfile.World
}

// Area is the state of one area under one epoch.
type Area struct {
	Config
	box        motion.Box
	maxPlayers int
	tick       uint64
	ticksRun   uint64
	// workingSince is the time at which the area started, or its last outage ended.
	workingSince int64
	// sendTick is set during a tick whose state is published.
	sendTick bool
	settings *worldfile.Area

	residents map[uint64]*resident
	// roster lists them in an order that can be repeated, so that a checkpoint need not sort.
	roster []*resident
	// carried lists the mounted by parent, each list sorted by id.
	carried map[uint64][]*resident
	// players and mounted are sorted by id.
	players, mounted []*resident
	parcels, claims  []*resident
	balance          int64
	// searching is set while a search is under way.
	searching bool
	// volumesGained counts the volumes that have arrived or been granted under this epoch.
	volumesGained uint64

	hooks
	clone
	retirement
	evacuation
	cast
	surroundings
	neighbourhood
	postOffice
	exitLog
	holder
	ledger
	border
	outbox
	effects  Effects
	ready    Ready
	recorder Recorder
}

// resident is an entity that the area owns. What every step of an actor touches comes first, to
// share cache lines.
type resident struct {
	body
	// listing is nil while the entity is kept out of the feed.
	listing *feed.Listing
	link    *playerLink
	// frozen is set while the entity is in escrow. Nothing may change it then.
	frozen, gone      bool
	acting, hasWalked bool
	unsaved           entity.Change
	// driver is the player whose input last moved it, on tick drivenAt.
	driver, drivenAt uint64
	// listedUnder is the parent that has it in carried, and parentSeen the last tick on which that was here.
	listedUnder, parentSeen uint64
	// encoded caches Encode, so that a checkpoint of idle entities is a copy.
	encoded []byte
	crossing
	leg     leg
	thinkAt uint64

	// alarm is the entity's place in the heap, from 1.
	alarm   int
	alarmAt int64
	// draws counts the turns that used randomness on tick drewAt.
	draws, drewAt uint64
	addedAt       uint64
	rosterIndex   int
	courier       *courier
	canvass       *canvass
}

// Failure is a hook that failed or panicked.
type Failure struct {
	Entity uint64
	Type   string
	Hook   string
	Err    error
}

func newArea(config Config) *Area {
	a := &Area{Config: config, residents: map[uint64]*resident{}, carried: map[uint64][]*resident{}}
	a.hooks = newHooks(a)
	a.feed = feed.NewPublisher(config.ID, config.Epoch, config.Scene.TickRate)
	a.mirror, a.ghosts, a.wasRemoved = feed.NewMirror(ghostObserver{a}, false), map[uint64]*ghost{}, map[uint64]bool{}
	// The top bit keeps the desk's id, by which its letters are numbered, apart from every entity's.
	id := xxhash.Sum64String(a.ID) | 1<<63
	a.desk = &resident{body: body{Entity: &entity.Entity{ID: id, Seed: id, Type: entity.AreaType}}}
	a.setMap(config.Map)
	a.adoptRules()
	return a
}

// setMap tells the area how its room is cut now.
func (a *Area) setMap(room *pb.RoomMap) {
	a.Map = room
	a.rewatch = true
	own := geo.AreaByID(room, a.ID)
	if own != nil {
		before := a.box
		a.box = geo.Box(own.Box)
		a.maxPlayers = int(own.MaxPlayers)
		a.draining = own.State == pb.MapArea_DRAINING
		a.reshaped = a.reshaped || a.draining || a.box != before
		a.wasWider = own.Was != nil
	}
	a.reshaped = a.reshaped || isShrinking(room)
	a.settings = a.Scene.SettingsOf(cmp.Or(own.GetDeclared(), own.GetName()))
}

// changeSetting puts a new world file or new scripts in force.
func (a *Area) changeSetting(setting Setting) {
	if setting == a.Setting {
		return
	}
	a.noteFootings(a.roster)
	before := a.geometry()
	a.Setting = setting
	a.setMap(a.Map)
	a.adoptRules()
	for _, id := range slices.Sorted(maps.Keys(a.residents)) {
		if r := a.residents[id]; r != nil && !r.frozen {
			a.readopt(r)
			a.reload(r)
			a.clearNewObstacles(r, before)
		}
	}
}

func (a *Area) adoptRules() {
	a.desk.kind = a.Rules.TypeOf(a.desk.Entity)
	a.widest = 0
	for _, kind := range a.Rules.Types {
		a.widest = max(a.widest, kind.Size.X/2, kind.Size.Z/2)
	}
	for _, g := range a.ghosts {
		g.kind = a.Rules.TypeOf(g.Entity)
	}
}

func (a *Area) readopt(r *resident) {
	version := r.Version
	a.unindex(&r.body)
	r.kind = a.Rules.Adopt(r.Entity)
	r.thinkAt = 0
	a.register(r)
	if r.Version != version {
		a.changed(r, entity.ChangedVolatile)
	}
}

func (a *Area) geometry() *motion.Geometry {
	if a.settings.Physics {
		return a.Geometry
	}
	return a.Geometry.WithoutPhysics()
}

// time is the world's time at this tick, in Unix milliseconds.
func (a *Area) time() int64 { return a.Map.OpenedUnixMs + a.elapsed().Milliseconds() }

// Now returns the latest tick.
func (a *Area) Now() uint64 { return a.tick }

// Traffic counts the entities that have migrated in and out under this epoch.
func (a *Area) Traffic() (arrived, departed uint64) { return a.arrived, a.departed }

// Population counts the area's players, and all its entities.
func (a *Area) Population() (players, entities int) { return len(a.players), len(a.residents) }

// runTick runs one step and sets the clock to tick. Ticks that were skipped are not made up for.
func (a *Area) runTick(tick uint64) {
	if tick <= a.tick {
		return
	}
	a.ticksRun++
	previous := a.tick
	a.tick = tick
	if tick-previous > a.ticks(deafSeconds) {
		a.forgiveSilence()
	}
	a.noticeOutage(previous)
	a.sendTick = tick/a.sendPeriod() != previous/a.sendPeriod()
	if len(a.mail)+len(a.letters) > 0 {
		a.deliverMail()
	}
	// Hooks cannot add or remove players, so the list holds still.
	for _, p := range warmed(a.players, a.warmForStep) {
		if !p.frozen && !p.link.refused {
			a.applyInputs(p)
			a.applyRequests(p)
			a.pursueJourney(p)
		}
	}
	a.ringAlarms()
	a.runActors()
	a.carryMounted()
	if a.room != nil {
		a.tendRoom()
	}
	if a.leaving() {
		a.retire()
	}
	a.decideClaims()
	a.deliverParcels()
	if a.reshaped {
		a.evacuate()
	}
	a.requestCrossings()
	if period := a.ticks(0.25); tick/period != previous/period {
		a.findOverdue()
		a.forgetOldExits()
		a.findSilent()
	}
	if a.sendTick {
		a.leaveFootprints()
		a.watchNeighbours()
		a.feedDue = true
		a.sendDue = true
	}
}

// ticks converts seconds to at least one tick.
func (a *Area) ticks(seconds float64) uint64 {
	return max(1, uint64(seconds*float64(a.Scene.TickRate)))
}

func (a *Area) add(e *entity.Entity) *resident {
	r := &resident{body: body{Entity: e, kind: a.Rules.Adopt(e)}, addedAt: a.tick, rosterIndex: len(a.roster)}
	a.residents[e.ID] = r
	a.roster = append(a.roster, r)
	a.unpack(r)
	switch {
	case e.Parcel != nil:
		r.courier = &courier{}
		a.parcels = append(a.parcels, r)
		return r
	case e.Claim != nil:
		r.canvass = &canvass{}
		a.claims = append(a.claims, r)
	case !turnedAway(e.Player):
		r.listing = a.feed.Add(e)
	}
	if e.Player != nil {
		r.link = &playerLink{heard: a.tick, applied: a.tick, refused: turnedAway(e.Player)}
		r.noteConnection()
		// Another host's clock may have been ahead.
		e.Player.SpentTick = min(e.Player.SpentTick, a.tick)
		a.players = insertByID(a.players, r)
	}
	a.leaveFootprint(&r.body, a.tick)
	a.register(r)
	return r
}

// register enters a resident in every index that its type and state call for.
func (a *Area) register(r *resident) {
	if r.Parcel == nil {
		a.index(&r.body)
		a.noteMount(r)
		a.enlist(r)
		a.setAlarm(r)
	}
}

// drop takes a resident out. departed says that another area of the room has it now.
func (a *Area) drop(r *resident, departed bool) {
	r.gone = true
	delete(a.residents, r.ID)
	last := len(a.roster) - 1
	a.roster[r.rosterIndex], a.roster[last].rosterIndex = a.roster[last], r.rosterIndex
	a.roster[last], a.roster = nil, a.roster[:last]
	a.noteMount(r)
	// The ghost from before it came here would otherwise be seen again.
	if g := a.ghosts[r.ID]; g != nil && g.Generation < r.Generation {
		a.removeGhost(g)
	}
	a.unindex(&r.body)
	a.setAlarm(r)
	a.unlist(r, departed)
	a.removed = append(a.removed, r.ID)
	a.urgent = true
	if r.Parcel == nil {
		a.noteExit(r.ID)
	}
	if r.Player != nil {
		a.players = deleteByID(a.players, r)
		if !departed {
			a.memberWent(r.Owner)
		}
	}
}

func (a *Area) unlist(r *resident, departed bool) {
	if r.listing != nil {
		a.feed.Remove(r.listing, departed)
		r.listing = nil
	}
}

// remove ends an entity's life.
func (a *Area) remove(r *resident) {
	a.drop(r, false)
	if r.Parcel == nil {
		a.noteRemoved(r.ID)
	}
	a.balance--
}

// changed passes a change on to the indexes, the border check, the feed and the journal.
func (a *Area) changed(r *resident, change entity.Change) {
	if r == a.desk {
		return
	}
	if change&entity.ChangedMount != 0 || r.listedUnder != r.Mount.GetParent() {
		a.noteMount(r)
	}
	if change&entity.ChangedMotion != 0 && r.Parcel == nil && !r.Placeless {
		a.checkBorder(r)
		a.grid.Place(&r.spot, r.Motion.Position)
		if !r.hasWalked {
			r.hasWalked = true
			a.walked = append(a.walked, r)
		}
		if r.Volume != nil && !keepsVolume(r.Entity) {
			r.Volume = nil
			change = change | entity.ChangedDurable
		}
	}
	if change&entity.ChangedTimers != 0 {
		a.setAlarm(r)
	}
	if r.listing != nil {
		a.feed.Touch(r.listing)
	}
	a.enlist(r)
	a.noteUnsaved(r, change)
}

func indexByID(list []*resident, id uint64) (int, bool) {
	return slices.BinarySearchFunc(list, id, func(r *resident, id uint64) int { return cmp.Compare(r.ID, id) })
}

func insertByID(list []*resident, r *resident) []*resident {
	i, _ := indexByID(list, r.ID)
	return slices.Insert(list, i, r)
}

func deleteByID(list []*resident, r *resident) []*resident {
	if i, ok := indexByID(list, r.ID); ok {
		return slices.Delete(list, i, i+1)
	}
	return list
}
