package lockstep

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"

	"github.com/cespare/xxhash/v2"

	"github.com/areamesh/areamesh/internal/base/oneline"
	"github.com/areamesh/areamesh/internal/control/migration"
	"github.com/areamesh/areamesh/internal/control/rooms"
	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/refusal"
)

var plainName = regexp.MustCompile(`^[A-Za-z0-9_-]{1,40}$`)

func (w *World) player(id string) *Player {
	for _, p := range w.players {
		if p.ID == id {
			return p
		}
	}
	return nil
}

// Player returns the player of a name, whose character is made in the vault the first time.
// The player's id is the name, if an id can hold that.
func (w *World) Player(name string) (*Player, error) {
	name = oneline.Clean(name)
	id := name
	if !plainName.MatchString(name) {
		id = fmt.Sprintf("%016x", xxhash.Sum64String(name))
	}
	if p := w.player(id); p != nil {
		return p, nil
	}
	p := &Player{world: w, ID: id, Entity: w.newID(), spawnPoint: len(w.players)}
	w.players = append(w.players, p)
	_, err := w.vault.Create(context.Background(), entity.NewPlayer(p.Entity, id, name))
	return p, err
}

// Join logs the player in, with claims as a JSON object or nil. It returns the game's refusal, if any.
func (p *Player) Join(claims []byte) error {
	return p.connect(&pb.Connection{Login: p.world.lastSession + 1, Claims: claims})
}

// Resume connects again under the same login.
func (p *Player) Resume() error {
	if p.connection == nil || p.leaving {
		return refusal.New(refusal.SessionExpired, "%s is not logged in", p.ID)
	}
	return p.connect(&pb.Connection{Login: p.connection.Login, Claims: p.connection.Claims})
}

// Drop makes the client fall silent.
func (p *Player) Drop() { p.online = false }

func (p *Player) connect(connection *pb.Connection) error {
	w := p.world
	w.lastSession++
	connection.Session = w.lastSession
	connection.Gateway = "gateway"
	connection.Account = p.ID
	p.open(connection)
	p.leaving = false
	character, err := p.character()
	switch {
	case err != nil:
	case len(character.Resting) > 0:
		err = p.leaveVault(character)
	default:
		var answer *pb.HolderAnswer
		attach := &pb.HolderCall_Attach{Attach: &pb.Attach{Entity: p.Entity, Connection: connection}}
		answer, err = holders{w}.Call(context.Background(), &pb.HolderCall{Holder: &pb.Holder{Area: character.Area}, Kind: attach})
		err = cmp.Or(err, migration.RefusalIn(answer))
	}
	w.settle()
	if p.refused != nil {
		return errors.Join(p.refused, p.Leave())
	}
	p.finishLoading()
	p.online = err == nil
	return err
}

// character reads the vault, having settled whatever a failed migration left there.
func (p *Player) character() (*pb.Character, error) {
	ctx, v := context.Background(), p.world.vault
	character, err := v.Get(ctx, p.ID)
	if err == nil {
		err = v.SettleTickets(ctx, p.ID, character)
	}
	if err != nil {
		return nil, err
	}
	return v.Get(ctx, p.ID)
}

func (p *Player) leaveVault(character *pb.Character) error {
	return rooms.Login{
		World: p.world.file, Map: func(room string) *pb.RoomMap { return p.world.maps[room] },
		Migrate:  func(m *pb.Migration) error { return ports{p.world}.Migrate(context.Background(), m) },
		Presence: &pb.Presence{Player: p.ID, Connection: p.connection}, Character: character, SpawnPoint: uint64(p.spawnPoint),
	}.Enter()
}

// Leave logs the player out, at once or when the game's delay is over. After an error it may be tried again.
func (p *Player) Leave() error { return p.leave(false) }

// Kick ends the player's session as an operator does.
func (p *Player) Kick() error {
	p.refused = refusal.New(refusal.Kicked, "an operator has ended this session")
	return p.leave(true)
}

// Disconnected returns the reason for which the server has ended the player's latest connection, or nil.
func (p *Player) Disconnected() error { return p.refused }

// hangUp is what a gateway does when an area ends a connection.
func (p *Player) hangUp(why error) {
	p.refused = why
	p.online = false
	session := p.connection.GetSession()
	p.world.errands = append(p.world.errands, func() {
		if p.connection.GetSession() == session {
			// The area reports the player if this fails.
			_ = p.Leave()
		}
	})
}

func (p *Player) leave(kicked bool) error {
	w := p.world
	p.online = false
	character, err := p.character()
	if err == nil && len(character.Resting) == 0 {
		source := &pb.Source{Holder: &pb.Holder{Area: character.Area, Room: character.Room}, Entities: []uint64{p.Entity}, Players: 1, Session: p.connection.GetSession(), Kicked: kicked}
		_, err = w.router.Move(context.Background(), &pb.Migration{Cause: migration.CauseLogout, Target: &pb.Holder{Vault: p.ID}, Sources: []*pb.Source{source}})
	}
	if err == nil {
		p.connection = nil
	} else if refusal.Code(err) == refusal.LogoutDelayed {
		// The area reports the player when the time is up.
		p.leaving = true
		err = nil
	}
	w.settle()
	return err
}

// State returns a snapshot of the player's character, in a room or in the vault.
func (p *Player) State() (*entity.Entity, error) {
	if e, _ := p.world.Find(p.Entity); e != nil {
		return e, nil
	}
	character, err := p.world.vault.Get(context.Background(), p.ID)
	if err != nil {
		return nil, err
	}
	if len(character.Resting) == 0 {
		return nil, refusal.New(refusal.Busy, "%s is migrating", p.ID)
	}
	return entity.Decode(character.Resting[0])
}
