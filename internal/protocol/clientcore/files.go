package clientcore

import (
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/model/geo"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/pkg/motion"
	"github.com/areamesh/areamesh/schemas"
)

const (
	// filePatience is how long a player waits for files before a failure to get one is final.
	filePatience = 20 * time.Second
	// maxHeldBytes bounds what is held back for a scene's geometry: over ten minutes of a gateway's budget.
	maxHeldBytes = 16 << 20
)

// Files gets the files of a scene from wherever they are. No method may wait.
type Files interface {
	// Enter starts to get a scene's geometry, and its level's index. Leave says that the scene has no files.
	Enter(*schemas.SceneChanged)
	Leave()
	// Geometry returns nils until both are there.
	Geometry() (*schemas.Geometry, *motion.Geometry)
	// Follow gets the parts of the level around the player, and reports whether the closest are there.
	Follow(player motion.State) bool
	// Err returns the latest failure to get a file that is still missing, and whether the player may be waiting
	// for that file. Each failure is a new value.
	Err() (blocking bool, err error)
}

// loading is what a replica knows of its scene's files.
type loading struct {
	// files is nil if the client cannot fetch any.
	files Files
	// arrival is set while a new scene's geometry is being fetched.
	arrival *arrival
	// hasLevel is set in a scene with a level, and ready once the player's first surroundings in any scene are there.
	hasLevel, ready bool
	// waiting is set while the player cannot move for want of files.
	waiting      bool
	waitingSince time.Duration
	// seenError is the latest failure that has been put up with.
	seenError error
}

// arrival holds back a SceneChanged and all that follows it. So the replica's user sees them in order, and the scene
// with its whole geometry, just as if the gateway had sent that.
type arrival struct {
	scene *schemas.ServerMessage
	held  []heldItem
	bytes int
}

// heldItem is a message, or else a snapshot.
type heldItem struct {
	at       time.Duration
	message  *schemas.ServerMessage
	sequence uint64
	snapshot []byte
}

// Ready reports whether the player's surroundings have come since they entered the scene.
func (r *Replica) Ready() bool { return r.ready && r.arrival == nil }

// Waiting reports whether the player stands still for want of files.
func (r *Replica) Waiting() bool { return r.waiting }

// takeMessage applies a message, or holds it back.
func (r *Replica) takeMessage(message *schemas.ServerMessage) {
	switch {
	case message.GetScene() != nil:
		r.takeScene(message)
	case r.arrival != nil && message.GetDisconnect() == nil:
		r.hold(heldItem{at: r.now, message: message}, proto.Size(message))
	default:
		r.deliver(message)
	}
}

func (r *Replica) takeSnapshot(sequence uint64, body []byte) error {
	if r.arrival == nil {
		return r.receiveSnapshot(sequence, body)
	}
	r.hold(heldItem{at: r.now, sequence: sequence, snapshot: slices.Clone(body)}, len(body))
	return nil
}

func (r *Replica) hold(item heldItem, bytes int) {
	r.arrival.held = append(r.arrival.held, item)
	r.arrival.bytes += bytes
	if r.arrival.bytes > maxHeldBytes {
		r.failure = refusal.New(refusal.LevelUnavailable, "the scene's geometry takes too long to come")
	}
}

func (r *Replica) takeScene(message *schemas.ServerMessage) {
	if r.arrival != nil {
		// The player has left that scene already, so nothing will be drawn or predicted in it.
		sent := r.arrival.scene.GetScene().Geometry
		r.arrive(sent, geo.Geometry(sent))
	}
	r.waiting = false
	r.arrival = &arrival{scene: message}
	sent := message.GetScene().Geometry
	if r.files != nil && len(sent.GetDigest())+len(sent.GetLevel()) > 0 {
		r.files.Enter(message.GetScene())
		r.followFiles()
		return
	}
	if r.files != nil {
		r.files.Leave()
	}
	r.arrive(sent, geo.Geometry(sent))
}

// arrive enters the scene that was held back, and applies what has come since.
func (r *Replica) arrive(whole *schemas.Geometry, geometry *motion.Geometry) {
	a, now := r.arrival, r.now
	r.arrival = nil
	a.scene.GetScene().Geometry = whole
	r.Geometry = geometry
	r.hasLevel = r.files != nil && len(whole.GetLevel()) > 0
	r.ready = false
	r.deliver(a.scene)
	if r.failure == nil && !r.hasLevel {
		r.becomeReady()
	}
	for _, item := range a.held {
		r.now = item.at
		switch {
		case r.failure != nil:
		case item.message != nil:
			r.deliver(item.message)
		default:
			r.failure = r.receiveSnapshot(item.sequence, item.snapshot)
		}
	}
	r.now = now
	r.tickAt = now
}

func (r *Replica) becomeReady() {
	r.ready = true
	if r.OnReady != nil {
		r.OnReady()
	}
}

// followFiles takes up the files that have come, and asks for those around the player.
func (r *Replica) followFiles() {
	if r.arrival != nil {
		if whole, geometry := r.files.Geometry(); geometry != nil {
			r.arrive(whole, geometry)
		}
	}
	if r.arrival == nil && r.hasLevel && r.started && r.files.Follow(r.Predicted) && !r.ready {
		r.becomeReady()
	}
	r.noteWaiting(!r.Ready() || r.started && !r.canPredict(r.Predicted))
}

// canPredict reports whether the client has all that the server's step from a state may touch.
func (r *Replica) canPredict(s motion.State) bool {
	return !r.hasLevel || s.Stance&motion.Attached != 0 || r.Area.GetNoPhysics() || r.Geometry.Loaded(s.Position)
}

// noteWaiting gives up at the first failure to get a file after the player has waited long enough.
func (r *Replica) noteWaiting(waiting bool) {
	if waiting && !r.waiting {
		r.waitingSince = r.now
	}
	r.waiting = waiting
	if !waiting || r.files == nil {
		return
	}
	blocking, err := r.files.Err()
	if blocking && err != r.seenError && r.now-r.waitingSince > filePatience { //nolint:errorlint // it asks whether this is a new failure
		r.failure = refusal.New(refusal.LevelUnavailable, "the scene could not be loaded: %v", err)
	}
	r.seenError = err
}
