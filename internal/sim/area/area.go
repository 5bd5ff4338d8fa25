// Package area simulates one area as a pure state machine. Events go in through Step, and all that its
// host must do comes out of Ready. It owns no socket, clock or goroutine, and its results never depend
// on map order.
//
// An area is a holder.Holder, which makes its entities durable, plus the parts that give them a place.
// A shard comes in the same wrapping, so that hosts, tapes and the balancer need no second kind of thing to run.
package area

import (
	"cmp"
	"slices"

	"github.com/areamesh/areamesh/internal/base/pace"
	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/feed"
	"github.com/areamesh/areamesh/internal/model/geo"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/worldfile"
	"github.com/areamesh/areamesh/internal/sim/holder"
	"github.com/areamesh/areamesh/internal/sim/shard"
	"github.com/areamesh/areamesh/pkg/motion"
)

// These are the holder's, under the names that an area's host uses.
type (
	// Answer is the answer to a Call.
	Answer = holder.Answer
	// Mail is mail for other areas.
	Mail = holder.Mail
	// Failure is a hook that failed or panicked.
	Failure = holder.Failure
	// BackOff says that a hook has begun to be backed off, or is not any more.
	BackOff = holder.BackOff
	// Print is a line that an entity's script printed.
	Print = holder.Print
	// HookWatch lets another goroutine see which game code is running.
	HookWatch = holder.HookWatch
	// RunningHook is one call of game code.
	RunningHook = holder.RunningHook
)

// MaxEntities bounds the entities of one area, those on their way in included.
const MaxEntities = holder.MaxEntities

// Config is what an area needs besides its journal.
type Config struct {
	ID    string
	Epoch uint64
	// Map must hold the area.
	Map *pb.RoomMap
	// Index is of Map. The areas of a room should share one; if it is nil, the area makes its own.
	Index *geo.Index
	Setting
	// GraceSeconds is how long a silent player's entity waits for a resume.
	GraceSeconds float64
	// NewID returns an id that no entity ever had, or 0 if it has none just now.
	NewID func() uint64
	// Watch, if set, is told which game code is running.
	Watch *HookWatch
	// Pace, if set, is told of the points at which Start, Step and Ready can be paused. While one is, the area may only be read.
	Pace *pace.Pace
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
	// box, maxPlayers and settings are what the map and the scene say of this area.
	box        motion.Box
	maxPlayers int
	settings   *worldfile.Area
	// sendTick is set during a tick whose state is published.
	sendTick bool

	core  *holder.Holder
	clock *holder.Clock
	// shard is set if the area is one of the world's shards. The core is then the shard's, and the parts below stay empty.
	shard *shard.Shard

	space      space
	ghosts     ghosts
	solids     solids
	actors     actors
	searches   searches
	mounts     mounts
	placement  placement
	border     border
	evacuation evacuation
	claims     claims
	players    players
	logins     logins
	journeys   journeys
	clone      clone
	retirement retirement
	publisher  publisher

	// effects holds those that are not the core's.
	effects  Effects
	ready    Ready
	recorder Recorder
}

func newArea(config Config, tick uint64) *Area {
	a := &Area{Config: config}
	a.Index = indexOf(a.Map, a.Index)
	a.makeCore(tick)
	a.clock = &a.core.Clock
	a.space = space{area: a}
	a.ghosts = ghosts{area: a, byID: map[uint64]*ghost{}, watchedSince: map[feed.Cell]uint64{}, mirror: feed.NewMirror(ghostObserver{&a.ghosts}, false)}
	a.solids = solids{area: a}
	a.solids.adoptSetting()
	a.actors = actors{area: a}
	a.searches = searches{area: a, searchingThinkers: map[string]bool{}}
	a.mounts = mounts{area: a, carried: map[uint64][]*resident{}}
	a.placement = placement{area: a}
	a.border = border{area: a}
	a.evacuation = evacuation{area: a}
	a.claims = claims{area: a, seatsWithoutVolumes: map[*pb.Seat]bool{}}
	a.players = players{area: a, links: map[uint64]*playerLink{}}
	a.logins = logins{area: a}
	a.journeys = journeys{area: a}
	a.clone = clone{area: a}
	a.retirement = retirement{area: a}
	a.publisher = publisher{area: a, feed: feed.NewPublisher(a.ID, a.Epoch, a.Scene.TickRate)}
	a.publisher.feed.Pace = a.Pace
	a.setMap(a.Index)
	a.space.adoptRules()
	return a
}

func (a *Area) makeCore(tick uint64) {
	config := holder.Config{ID: a.ID, Epoch: a.Epoch, NewID: a.drawID, Watch: a.Watch, Pace: a.Pace}
	if a.Map.Room == entity.ShardRoom {
		a.shard = shard.New(config, a.coreSetting(), a.Map.Shards, tick)
		a.core = a.shard.Holder
		return
	}
	world := &hookWorld{area: a}
	extend := holder.Extensions{World: world, Entities: lifecycle{a}, Messages: messaging{a}, Migrations: migrations{a}}
	a.core = holder.New(config, a.coreSetting(), extend, tick)
	world.Holder = a.core
}

func (a *Area) drawID() uint64 {
	id := a.NewID()
	if a.recorder != nil {
		a.recorder.DrewID(id)
	}
	return id
}

// runTick is the order of all that happens in a tick.
func (a *Area) runTick(tick uint64) {
	if a.shard != nil {
		a.shard.Tick(tick)
		return
	}
	before := a.clock.Elapsed()
	if !a.clock.Advance(tick) {
		return
	}
	a.ghosts.noteTick(a.clock.Elapsed() - before)
	if tick-a.clock.Previous > a.clock.Ticks(deafSeconds) {
		a.logins.forgiveSilence()
	}
	a.sendTick = a.clock.Every(a.sendPeriod())
	a.searches.beginTick()
	a.core.Mail.Deliver()
	a.solids.run()
	a.players.run()
	a.core.Timers.Ring()
	a.actors.run()
	a.mounts.carryAll()
	if a.clone.state != nil {
		a.clone.tend()
	}
	if a.retirement.leaving() {
		a.retirement.pursue()
	}
	a.claims.decide()
	a.core.Parcels.Deliver()
	if a.evacuation.reshaped {
		a.evacuation.run()
	}
	a.core.Departures.Request()
	if a.clock.Every(a.clock.Ticks(0.25)) {
		a.core.Tickets.FindOverdue()
		a.core.Exits.ForgetOld()
		a.claims.forgetEndedSeats()
		a.logins.findSilent()
	}
	if a.sendTick {
		a.space.leaveFootprints()
		a.ghosts.watchNeighbours()
		a.publisher.makeDue()
	}
}

// indexOf makes an index of a map, unless the host has given one.
func indexOf(room *pb.RoomMap, given *geo.Index) *geo.Index {
	if given != nil {
		return given
	}
	return geo.NewIndex(room)
}

// setMap follows the room's map, and the setting in force.
func (a *Area) setMap(index *geo.Index) {
	a.Map = index.Map()
	a.Index = index
	if a.shard != nil {
		a.core.Configure(a.coreSetting())
		return
	}
	own := index.ByID(a.ID)
	if own != nil {
		a.evacuation.follow(own)
		a.box = geo.Box(own.Box)
		a.maxPlayers = int(own.MaxPlayers)
	}
	if a.evacuation.bordersOnShrinking() {
		a.evacuation.reshaped = true
	}
	a.ghosts.followMap()
	a.settings = a.Scene.SettingsOf(cmp.Or(own.GetDeclared(), own.GetName()))
	a.core.Configure(a.coreSetting())
}

func (a *Area) coreSetting() holder.Setting {
	name := a.ID
	if own := a.Index.ByID(a.ID); own != nil {
		name = own.Name
	}
	return holder.Setting{Name: name, Room: a.Map.Room, Scene: a.Scene.Name, Rules: a.Rules, TickRate: a.Scene.TickRate, OpenedUnixMs: a.Map.OpenedUnixMs}
}

// changeSetting puts a new world file or new scripts in force.
func (a *Area) changeSetting(setting Setting) {
	if setting == a.Setting {
		return
	}
	if a.shard != nil {
		a.Setting = setting
		a.setMap(a.Index)
		a.shard.Start()
		a.shard.ResendWatched()
		return
	}
	a.placement.noteFootings(a.core.Residents())
	before := a.sceneGeometry()
	a.Setting = setting
	a.solids.adoptSetting()
	a.setMap(a.Index)
	a.space.adoptRules()
	a.ghosts.adoptRules()
	for _, id := range slices.Sorted(a.core.IDs()) {
		if r := a.resident(id); r != nil && !r.Frozen {
			a.core.Readopt(&r.Resident)
			a.reload(r)
			a.placement.clearNewObstacles(r, before)
		}
	}
}

// reload starts a resident that has been restored, or whose rules have changed.
func (a *Area) reload(r *resident) {
	a.Pace.Item()
	a.core.Hooks.BringToLife(&r.Resident)
	a.placement.regainPlayersFooting(r)
	a.core.Hooks.Reload(&r.Resident)
}

func (a *Area) appended() {
	if a.core.Journal.TicksInFlight() > a.clock.Ticks(deafSeconds) {
		a.logins.forgiveSilence()
	}
	a.core.Journal.Appended()
}

func (a *Area) suspend() {
	a.core.Journal.Suspend()
	a.publisher.makeDue()
}

// geometry returns all that blocks in the area: the scene and the shut solids.
func (a *Area) geometry() *motion.Geometry {
	if a.settings.Physics {
		return a.solids.geometry
	}
	return a.Geometry.WithoutPhysics()
}

// sceneGeometry is geometry without the solids.
func (a *Area) sceneGeometry() *motion.Geometry {
	if a.settings.Physics {
		return a.Geometry
	}
	return a.Geometry.WithoutPhysics()
}

// geometryFor is geometry as a resident meets it: a solid is not in its own way.
func (a *Area) geometryFor(r *holder.Resident) *motion.Geometry {
	if r.Kind.Solid && a.settings.Physics {
		return a.geometry().WithoutSolid(r.ID)
	}
	return a.geometry()
}

// sendPeriod is the number of ticks from one send tick to the next.
func (a *Area) sendPeriod() uint64 { return uint64(a.Scene.TickRate / a.Scene.SendRate) }
