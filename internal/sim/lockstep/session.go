package lockstep

import (
	"context"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/areamesh/areamesh/internal/base/oneline"
	"github.com/areamesh/areamesh/internal/control/login"
	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/model/worldfile"
)

var plainName = regexp.MustCompile(`^[A-Za-z0-9_-]{1,40}$`)

// loginConfig makes names serve as ids, has new characters take the spawn points in turn, and lifts the world's player limit.
func (w *World) loginConfig() login.Config {
	return login.Config{
		Grace:       grace,
		NewEntityID: w.newID,
		IsID:        plainName.MatchString,
		Gateways:    oneGateway{},
		DeleteRooms: w.condemnRoomsOf,
		// Journals hold these numbers, and a journal's size decides when a checkpoint saves the volatile state.
		// If they were revisions, every write to the vault could change what a crash loses.
		NewSessionNumber: func() uint64 {
			w.lastSession++
			return w.lastSession
		},
		SpawnPoint: func(character uint64) uint64 {
			return uint64(slices.IndexFunc(w.players, func(p *Player) bool { return p.Entity == character }))
		},
		World: func() *worldfile.World {
			file := *w.build.File
			file.MaxPlayers = math.MaxInt
			return &file
		},
	}
}

// oneGateway implements login.Gateways.
type oneGateway struct{}

func (oneGateway) Live(context.Context) ([]string, error) { return []string{gatewayID}, nil }

func (oneGateway) Seal(context.Context, string, *pb.TokenRequest) (*pb.Token, error) {
	return &pb.Token{}, nil
}

func (w *World) player(id string) *Player {
	for _, p := range w.players {
		if p.ID == id {
			return p
		}
	}
	return nil
}

// Player returns the player of a name, whose character is made in the vault the first time.
func (w *World) Player(name string) (*Player, error) {
	p := w.PlayerOf(name, name)
	return p, p.makeCharacter()
}

// idOf returns the name itself, if an id can hold that.
func idOf(name string) string {
	name = oneline.Clean(name)
	if plainName.MatchString(name) {
		return name
	}
	return fmt.Sprintf("%016x", xxhash.Sum64String(name))
}

// PlayerOf returns the player of a name, who gets a character at their first login. If the player is new, they belong to the named account.
func (w *World) PlayerOf(account, name string) *Player {
	p := w.player(idOf(name))
	if p == nil {
		p = &Player{world: w, ID: idOf(name), Account: idOf(account), name: oneline.Clean(name)}
		w.players = append(w.players, p)
	}
	return p
}

func (p *Player) identity(claims []byte) login.Identity {
	who := login.Identity{Account: p.Account, Player: p.ID, Name: p.name, Claims: claims}
	if p.Account != p.ID {
		who.Character = p.name
	}
	return who
}

// makeCharacter comes before the join that would do it, since the choice of a spawn point goes by the entity.
func (p *Player) makeCharacter() error {
	if p.Entity != 0 {
		return nil
	}
	character, err := p.world.login.CreateCharacter(p.world.ctx, p.identity(nil), nil)
	p.Entity = character.GetEntity()
	return err
}

// Join logs the player in, with claims as a JSON object or nil. It returns the game's refusal, if any.
func (p *Player) Join(claims []byte) error {
	w := p.world
	admission, err := w.login.Login(w.ctx, p.identity(claims))
	if err != nil {
		w.settle()
		return err
	}
	if err := w.replaceOthers(p); err != nil {
		return err
	}
	if err := p.makeCharacter(); err != nil {
		return err
	}
	return p.connect(admission)
}

// Resume connects again under the same login.
func (p *Player) Resume() error {
	if p.resumeToken == "" {
		return refusal.New(refusal.SessionExpired, "%s is not logged in", p.ID)
	}
	admission, err := p.world.login.Resume(p.world.ctx, p.resumeToken)
	if err != nil {
		return err
	}
	return p.connect(admission)
}

// Drop makes the client fall silent.
func (p *Player) Drop() { p.online = false }

// connect does what a gateway does when a client comes with its token.
func (p *Player) connect(admission *login.Admission) error {
	w := p.world
	p.resumeToken = admission.ResumeToken
	p.open(admission.Presence.Connection.Session)
	err := w.login.Join(w.ctx, p.presence())
	w.settle()
	if p.refused != nil {
		return errors.Join(p.refused, p.Leave())
	}
	p.finishLoading()
	p.online = err == nil
	return err
}

func (p *Player) presence() *pb.Presence {
	return &pb.Presence{Player: p.ID, Connection: &pb.Connection{Account: p.Account, Session: p.session, Gateway: gatewayID}}
}

// Leave logs the player out, at once or when the game's delay is over. After an error it may be tried again.
func (p *Player) Leave() error {
	if p.session == 0 {
		return nil
	}
	w := p.world
	p.online = false
	err := w.login.Leave(w.ctx, p.presence())
	w.settle()
	return err
}

// Kick ends the player's session as an operator does.
func (p *Player) Kick() error {
	w := p.world
	p.refused = refusal.New(refusal.Kicked, "an operator has ended this session")
	p.online = false
	_, err := w.login.Kick(w.ctx, p.ID)
	w.settle()
	if refusal.Code(err) == refusal.NotFound {
		// The player is out already.
		return nil
	}
	return err
}

// Disconnected returns the reason for which the server has ended the player's latest connection, or nil.
func (p *Player) Disconnected() error { return p.refused }

// queueLogout ends a session whose connection an area has ended or found silent.
// If that fails, the area reports the player again.
func (w *World) queueLogout(presence *pb.Presence) {
	w.queueJob(func() {
		if p := w.player(presence.Player); p.session == presence.Connection.Session {
			p.online = false
		}
		_ = w.login.Leave(w.ctx, presence)
		w.settle()
	})
}

// State returns a snapshot of the player's character, in a room or in the vault.
func (p *Player) State() (*entity.Entity, error) {
	if e, _ := p.world.Find(p.Entity); e != nil {
		return e, nil
	}
	character, err := p.world.vault.Get(p.world.ctx, p.ID)
	if err != nil {
		return nil, err
	}
	if len(character.Resting) == 0 {
		return nil, refusal.New(refusal.Busy, "%s is migrating", p.ID)
	}
	return entity.Decode(character.Resting[0])
}
