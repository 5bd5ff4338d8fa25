package entity

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/areamesh/areamesh/internal/model/geo"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/worldfile"
	"github.com/areamesh/areamesh/pkg/motion"
	"github.com/areamesh/areamesh/schemas"
)

// Rules is a game as areas run it. pkg/game builds it; afterwards it is only read.
type Rules struct {
	Types   map[string]*Type
	Traits  map[string]*Declaration
	Records map[string]*Declaration
	// Stranded handles, by name, a durable message whose addressee and sender are both gone.
	Stranded map[string]Handler
	// StrandedReplies does so for the outcome of a call whose caller is gone.
	StrandedReplies map[string]ReplyHandler
	// IgnoredRefusals holds the names of the calls whose refusal need not reach anybody.
	IgnoredRefusals map[string]bool
	// Admit may refuse players who are about to enter a room. Turned runs on a player whose journey failed.
	Admit  func(t *Turn, players []string) error
	Turned func(t *Turn, why error) error
	// Login and DeleteCharacter run on an account, and may refuse.
	Login, DeleteCharacter AccountHook
	// Scenes holds the names of the world file's scenes.
	Scenes []string
	// Clones holds those of them that are cloned, for the hooks that open rooms.
	Clones map[string]*worldfile.Scene
	// Claims holds what runs on a claimant once its claim is decided.
	Claims map[string]ClaimHooks
	// Outboxes holds the names of the game's outboxes, and Jobs its jobs by theirs.
	Outboxes map[string]bool
	Jobs     map[string]*Job
	// RecordedClaims names the claims of a login that recordings keep.
	RecordedClaims []string
	// Unknown, if set, is a nameless type with the hooks of entities whose own type is not declared.
	Unknown *Type
	// Optional holds the parts of the game that give way to later declarations.
	Optional []OptionalPart
	// ReplacedKeyed names those parts' keyed types that have given way to types of the world file.
	ReplacedKeyed []string
	// Functions lists what the hooks call, in the order of their declarations.
	Functions []Function
	// Printed holds the first lines that scripts printed as they loaded.
	Printed []Printed
}

// ClaimHooks get the data that the claim was made with.
type ClaimHooks struct {
	Won, Lost func(t *Turn, data []byte) error
}

// Hook is a hook without arguments.
type Hook = func(*Turn) error

// Handler handles a message.
type Handler = func(t *Turn, from *pb.Sender, data []byte) error

// RequestHandler handles a player's request or a call, and returns the answer.
type RequestHandler = func(t *Turn, from *pb.Sender, data []byte) ([]byte, error)

// ReplyHandler handles the outcome of a call. The reply has the question, and the answer or the reason for a refusal.
type ReplyHandler = func(t *Turn, reply *pb.Parcel) error

// Clone returns rules that can be added to without changing these.
func (r *Rules) Clone() *Rules {
	clone := new(*r)
	clone.Types = map[string]*Type{}
	clone.Traits = maps.Clone(r.Traits)
	clone.Records = maps.Clone(r.Records)
	clone.Stranded = maps.Clone(r.Stranded)
	clone.StrandedReplies = maps.Clone(r.StrandedReplies)
	clone.IgnoredRefusals = maps.Clone(r.IgnoredRefusals)
	clone.Claims = maps.Clone(r.Claims)
	clone.Outboxes = maps.Clone(r.Outboxes)
	clone.Jobs = maps.Clone(r.Jobs)
	for name, kind := range r.Types {
		t := *kind
		t.Traits = slices.Clone(t.Traits)
		t.Records = slices.Clone(t.Records)
		t.Timers = maps.Clone(t.Timers)
		t.Requests = maps.Clone(t.Requests)
		t.Messages = maps.Clone(t.Messages)
		t.Returned = maps.Clone(t.Returned)
		t.Calls = maps.Clone(t.Calls)
		t.Fleeting = maps.Clone(t.Fleeting)
		t.Commands = maps.Clone(t.Commands)
		t.Answered = maps.Clone(t.Answered)
		t.Refused = maps.Clone(t.Refused)
		clone.Types[name] = &t
	}
	return clone
}

// NewRules returns a game with players who can only walk.
func NewRules() *Rules {
	r := &Rules{
		Types:  map[string]*Type{PlayerType: NewType(PlayerType), SceneType: NewType(SceneType), AreaType: NewType(AreaType)},
		Traits: map[string]*Declaration{}, Records: map[string]*Declaration{},
		Stranded: map[string]Handler{}, StrandedReplies: map[string]ReplyHandler{}, Claims: map[string]ClaimHooks{},
		Outboxes: map[string]bool{FailedJobsOutbox: true}, Jobs: map[string]*Job{},
		// A player who is sent to a room may well have logged out.
		IgnoredRefusals: map[string]bool{SummonCall: true},
	}
	r.Types[PlayerType].Size = motion.Vec{X: 2 * motion.CharacterRadius, Y: motion.CharacterHeight, Z: 2 * motion.CharacterRadius}
	r.Types[AccountType] = newAccountType()
	r.Types[SceneType].Everywhere = true
	r.Types[SceneType].Placeless = true
	return r
}

// Declaration describes a trait or a record.
type Declaration struct {
	Field
	Kind     string
	Volatile bool
	// OnDemand marks a trait of the engine's that no type lists, and that an entity has only once it is set.
	OnDemand bool
	// Default is a trait's first value.
	Default []byte
	// Fits says why JSON cannot be read whole as the Go type of a trait or a row, or returns nil.
	Fits func(value []byte) error
	// OwnerWrite validates and stores a value that the owner sent. Nil if only the server writes.
	OwnerWrite func(t *Turn, value []byte) error
}

// Type is a kind of entity, with its hooks.
type Type struct {
	Name                  string
	Traits, Records       []*Declaration
	Everywhere, Placeless bool
	// Solid makes the box of Size turn with the entity, and block while that is shut.
	Solid bool

	// Fleeting holds the requests whose answers a character forgets at its logout.
	Fleeting map[string]bool
	// Keyed is set if its entities are in no room, and are addressed by a key.
	Keyed bool
	// Scripted is set if any of its hooks may run a script.
	Scripted bool

	Version uint32
	// Size is the box that rays, projectiles and triggers meet, standing on the position. Zero is none.
	Size motion.Vec
	// TriggerSize is likewise the box whose visitors Enter and Exit hear of.
	TriggerSize motion.Vec
	// TriggerOf, if set, gives each entity a trigger of its own size.
	TriggerOf func(*Entity) motion.Vec
	// OutOfPlay holds the stances in which queries, rays and triggers overlook an entity.
	OutOfPlay motion.Stance
	// Gravity pulls on a projectile, in metres a second squared.
	Gravity float64
	// ThinkSeconds spaces the Think hook.
	ThinkSeconds float64
	// Mind is the type's *ai.Mind, if it has one.
	Mind any

	// Step replaces motion.Step.
	Step func(motion.State, motion.Input, int, *motion.Geometry) motion.State

	Spawn, Remove, Reload, Tick, Think, Arrive Hook
	Drop, Resume, Leave, Entered               Hook
	Join                                       func(t *Turn, claims []byte) error
	Upgrade                                    func(t *Turn, from uint32) error
	Input                                      func(*Turn, *motion.Input) error
	// Displaced runs when the engine has moved a thing that did not ask for it.
	Displaced Hook
	// These may refuse what a player's client asks for, or say how long to delay their logout.
	AnyRequest func(*Turn, *schemas.Request) error
	Travel     func(*Turn, *pb.Journey) error
	RoomAction func(*Turn, *schemas.Request_RoomAction) error
	Logout     func(*Turn) time.Duration
	// Hit makes the type a projectile.
	Hit   func(*Turn, Hit) error
	Enter func(t *Turn, other *Entity) error
	Exit  func(t *Turn, other uint64) error
	// These are by name. Where they lack a name, the entry "" handles it; Turn.Name tells which.
	Timers             map[string]Hook
	Requests, Calls    map[string]RequestHandler
	Commands           map[string]RequestHandler
	Messages, Returned map[string]Handler
	Answered, Refused  map[string]ReplyHandler
}

// Hit is where a ray or a projectile ends. Entity is nil for the scene's geometry or bounds.
type Hit struct {
	Entity *Entity
	Point  motion.Vec
}

// NewType returns a type with no fields or hooks.
func NewType(name string) *Type {
	return &Type{
		Name: name, Timers: map[string]Hook{}, Requests: map[string]RequestHandler{}, Calls: map[string]RequestHandler{},
		Messages: map[string]Handler{}, Returned: map[string]Handler{}, Answered: map[string]ReplyHandler{}, Refused: map[string]ReplyHandler{},
		Commands: map[string]RequestHandler{}, Fleeting: map[string]bool{},
	}
}

// Named returns the hook for a name, or the catch-all, or nil.
func Named[H any](hooks map[string]H, name string) (hook H) {
	hook, ok := hooks[name]
	if !ok {
		hook = hooks[""]
	}
	return hook
}

// TypeOf returns an entity's type.
func (r *Rules) TypeOf(e *Entity) *Type {
	if kind := r.Types[e.Type]; kind != nil {
		return kind
	}
	return cmp.Or(r.Unknown, unknownType)
}

// unknownType stands in for a type that this build of the game lacks: its entities are kept, inert.
var unknownType = NewType("")

// Adopt fits a stored entity to today's declarations, and returns its type.
func (r *Rules) Adopt(e *Entity) *Type {
	for _, t := range e.Traits {
		if declared := r.Traits[t.Name]; declared != nil {
			e.SetTrait(declared.Field, t.Value)
		}
	}
	for _, record := range e.Records {
		if declared := r.Records[record.Name]; declared != nil {
			e.EnsureRecord(declared.Field)
		}
	}
	kind := r.TypeOf(e)
	if kind.Name == "" {
		return kind
	}
	for _, declared := range kind.Traits {
		if e.Trait(declared.Name) == nil {
			e.SetTrait(declared.Field, declared.Default)
		}
	}
	for _, declared := range kind.Records {
		e.EnsureRecord(declared.Field)
	}
	e.Everywhere = kind.Everywhere
	e.Placeless = kind.Placeless
	return kind
}

// Manifest describes the game to clients. It leaves out what only the server sees.
func (r *Rules) Manifest() *schemas.Manifest {
	manifest := &schemas.Manifest{Traits: describe(r.Traits), Records: describe(r.Records)}
	for _, name := range slices.Sorted(maps.Keys(r.Types)) {
		kind := r.Types[name]
		if name == AreaType || name == AccountType && len(kind.Traits)+len(kind.Records) == 0 {
			continue
		}
		described := &schemas.Manifest_Type{Name: name, Traits: shownNames(kind.Traits), Records: shownNames(kind.Records)}
		if kind.Solid {
			described.Solid = geo.Vector(kind.Size)
		}
		manifest.Types = append(manifest.Types, described)
	}
	return manifest
}

func (d *Declaration) shown() bool { return d.Visibility != schemas.Visibility_VISIBILITY_SERVER }

func describe(declared map[string]*Declaration) (fields []*schemas.Manifest_Field) {
	for _, name := range slices.Sorted(maps.Keys(declared)) {
		if d := declared[name]; d.shown() {
			fields = append(fields, &schemas.Manifest_Field{
				Name: name, Kind: d.Kind, Visibility: d.Visibility, OwnerWrites: d.OwnerWrite != nil,
				Durable: !d.Volatile, Batched: d.Batched, Priority: d.Priority,
			})
		}
	}
	return fields
}

func shownNames(declared []*Declaration) (names []string) {
	for _, d := range declared {
		if d.shown() {
			names = append(names, d.Name)
		}
	}
	return names
}
