// Package client connects a Go program to an areamesh world over UDP. It logs in, predicts the
// player's own movement, interpolates everyone else's, and resumes by itself after a break.
// A Client's methods are safe for concurrent use.
package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"sync"
	"sync/atomic"
	"time"

	"github.com/areamesh/areamesh/internal/base/task"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/protocol/clientcore"
	"github.com/areamesh/areamesh/internal/protocol/levelfetch"
	"github.com/areamesh/areamesh/pkg/motion"
	"github.com/areamesh/areamesh/schemas"
)

// Error is a refusal by the server. It has two string fields: Code, which is stable, and Message,
// a sentence for people. Find it with errors.As and a *Error.
type Error = refusal.Error

// Snapshot describes a snapshot that has been applied.
type Snapshot struct {
	Tick uint64
	// LastInput is the sequence of the last input that the server has applied.
	LastInput uint64
	// Motion is the player's exact state after that input.
	Motion motion.State
	// Handoff is set on the first snapshot from a new area, and Gap is the time since the one before.
	Handoff bool
	Gap     time.Duration
	// Corrected is set if the server contradicted the prediction.
	Corrected bool
	// InputDelays has, for each input that is acknowledged now, the time since its first sending.
	InputDelays []time.Duration
}

// ErrClosed is what Err, requests and a batcher give after Close.
var ErrClosed = errors.New("the client is closed")

// Options says where and as whom to connect.
type Options struct {
	// URL is the login service, such as http://127.0.0.1:27022.
	URL string
	// JWT comes from the game's account system. Only the login needs it, and no resume.
	JWT string
	// GetJWT, if set, is asked in its place before each request. A wait in the queue may outlast one JWT.
	GetJWT func(context.Context) (string, error)
	// Name is the account in development, and a guest's name elsewhere.
	Name string
	// Character chooses among the account's characters.
	Character string
	// ClientVersion reaches the game's join hook, which may refuse it.
	ClientVersion string
	// GuestKey returns to the guest account that Client.GuestKey gave.
	GuestKey string

	// Input, if set, is asked for each tick's input in place of SetInput. It gets the predicted
	// state, and must not call the client. An input that SetInput would refuse counts as standing still.
	Input func(self motion.State) motion.Input
	// Step predicts the player, or what they control, if the game replaces motion.Step.
	Step motion.StepFunc
	On   Handlers

	// LoadsScenes says that the program calls SceneLoaded itself. Otherwise the client does so as soon as
	// it has the player's surroundings.
	LoadsScenes bool
	// Levels keeps the files of scenes. By default the client has a cache of its own, in memory.
	Levels *LevelCache
	// LevelDistance is how far around the player a level is loaded, from 48 to 512 m. It defaults to the view distance.
	LevelDistance float64

	Reconnect Reconnect
	// RequestTimeout defaults to 10 s.
	RequestTimeout time.Duration
	// HTTPClient defaults to http.DefaultClient.
	HTTPClient *http.Client
	// Dial defaults to a plain UDP socket. The connection must support read deadlines.
	Dial func(gateway netip.AddrPort) (net.Conn, error)
}

// Reconnect says how a lost connection is resumed. The first try is at once, and each wait after
// that is twice the last.
type Reconnect struct {
	Off bool
	// Base is the first wait. It defaults to 2 s.
	Base time.Duration
	// Tries defaults to 5.
	Tries int
	// Silence is how long the gateway may say nothing before the connection counts as lost.
	// It defaults to 2 s.
	Silence time.Duration
}

// State is the state of the connection.
type State string

// The states of a client.
const (
	Connected    State = "connected"
	Reconnecting State = "reconnecting"
	Closed       State = "closed"
)

// Handlers are called in order on the client's goroutine. They may call the client, but must not
// wait for it: a request's answer cannot arrive while one runs. Any may be nil.
type Handlers struct {
	// Queue hears of the login's place while the world has no room, on the goroutine that called Connect. With it,
	// Connect waits until its context ends. Without it, a full world refuses at once, and a busy one after 30 s.
	Queue func(QueuePlace)
	// State hears of each change, with the cause of a loss.
	State func(state State, cause error)
	// GaveUp is called when the connection was lost and could not be resumed.
	GaveUp func(cause error)
	// Scene is called once the scene's geometry has come, and before anything that happens in it.
	Scene func(scene, room string)
	Area  func(id, name string)
	// Offline is called when the player's area has stopped. Area follows when they can play on.
	Offline func(id, name string)
	// Held is called when the area beyond a border refuses the player.
	Held func(why *Error)
	// Withheld is called when a watched entity is kept out of view. It enters when the reason has passed.
	Withheld func(entityType, key string, why *Error)
	// Enter is called before the entity's traits and records arrive.
	// After a resume every entity leaves and enters again.
	Enter  func(id uint64, entityType string)
	Leave  func(id uint64)
	Trait  func(id uint64, name string, value []byte)
	Record func(id uint64, change *schemas.Record)
	Event  func(event *schemas.GameEvent)
	// Snapshot's InputDelays are valid only during the call.
	Snapshot func(Snapshot)
	// Message sees every reliable message, before any handler above.
	Message func(*schemas.ServerMessage)
}

// Client is a player's connection to a world.
type Client struct {
	options Options
	login   credentials
	// clock tells the time, which is virtual in a simulation.
	clock func() time.Time
	born  time.Time
	// life ends when the client is told to stop, and done is closed when it has.
	life context.Context
	stop context.CancelFunc
	done chan struct{}
	// changed is raised when the player gets into the world, and when done is closed.
	changed task.Signal

	lock    sync.Mutex
	replica *clientcore.Replica
	loader  *levelfetch.Loader
	// loadedRoom is set while the program's SceneLoaded waits for the player's surroundings.
	loadedRoom string
	input      motion.Input
	state      State
	err        error
	stats      Stats
	// calls holds the handlers' calls until the lock is free.
	calls []func()
	requests
}

// Connect logs in and returns once the player is in the world and can move. ctx bounds only that wait.
func Connect(ctx context.Context, options Options) (*Client, error) {
	options.RequestTimeout = cmp.Or(options.RequestTimeout, 10*time.Second)
	options.HTTPClient = cmp.Or(options.HTTPClient, http.DefaultClient)
	retry := &options.Reconnect
	retry.Base = cmp.Or(retry.Base, 2*time.Second)
	retry.Tries = cmp.Or(retry.Tries, 5)
	retry.Silence = cmp.Or(retry.Silence, 2*time.Second)
	if options.Dial == nil {
		options.Dial = func(to netip.AddrPort) (net.Conn, error) { return net.DialUDP("udp", nil, net.UDPAddrFromAddrPort(to)) }
	}
	if options.Levels == nil {
		options.Levels = &LevelCache{levelfetch.NewCache(0, nil)}
	}
	clock := task.Clock(ctx)
	c := &Client{options: options, clock: clock, born: clock(), done: make(chan struct{}), replica: clientcore.New(), requests: newRequests(ctx)}
	var err error
	c.login, err = c.logIn(ctx)
	if err != nil {
		return nil, err
	}
	c.life, c.stop = task.WithCancel(context.WithoutCancel(ctx))
	source := levelfetch.Source{URL: options.URL, HTTP: options.HTTPClient}
	c.loader = levelfetch.NewLoader(c.life, options.Levels.files, source, options.LevelDistance)
	var played atomic.Bool
	task.Go(c.life, func() {
		c.run(c.life, func() {
			played.Store(true)
			c.changed.Raise()
		})
	})
	if err := c.changed.Until(ctx, func() bool { return played.Load() || c.stopped() }); err != nil {
		if failed := c.Loading().Err; failed != nil {
			err = fmt.Errorf("%w, while the scene failed to load: %w", err, failed)
		}
		c.Close()
		return nil, err
	}
	if !played.Load() {
		return nil, c.err
	}
	return c, nil
}

// Close logs the player out and waits until the client has stopped. Handlers must not call it.
// While the client is reconnecting, the player instead leaves when the grace runs out.
func (c *Client) Close() {
	c.stop()
	// Nothing ends this context, so the wait cannot fail.
	_ = c.changed.Until(context.WithoutCancel(c.life), c.stopped)
}

func (c *Client) stopped() bool {
	select {
	case <-c.done:
		return true
	default:
		return false
	}
}

// Done is closed when the client has stopped for good.
func (c *Client) Done() <-chan struct{} { return c.done }

// Err returns why the client stopped, or nil while it runs. A disconnect by the server is an *Error.
func (c *Client) Err() error {
	c.lock.Lock()
	defer c.lock.Unlock()
	return c.err
}

// AccountID returns the id of the player's account, by which an operator can find it.
func (c *Client) AccountID() string { return c.login.AccountID }

// GuestKey returns the secret by which a guest can log in to the same account again.
func (c *Client) GuestKey() string { return c.login.GuestKey }

// SetInput sets what the player does on every tick from now on.
func (c *Client) SetInput(in motion.Input) error {
	in, err := in.Normalize()
	if err != nil {
		return err
	}
	c.lock.Lock()
	defer c.lock.Unlock()
	c.input = in
	return nil
}

// now is monotonic, so the wall clock may be wrong or be stepped.
func (c *Client) now() time.Duration { return c.clock().Sub(c.born) }
