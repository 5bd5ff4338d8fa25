package game

import (
	"errors"

	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/pb"
)

// MaxCharacters is the number of characters at which an account can make no more. [Game.OnLogin] can set a lower limit.
const MaxCharacters = entity.MaxCharacters

// Account returns the keyed type of accounts, named "@account". An account's key is its id. Give the type the traits
// that all of a person's characters share. Its OnSpawn runs before its first login, and its OnRemove when it is erased.
func (g *Game) Account() *Type { return &Type{g.rules().Types[entity.AccountType], g.rules()} }

// Account returns the address of a player's account, for a message, a call or a watch. It fails the hook of any other entity.
func (c *Context) Account() Address {
	account := c.state().Player.GetConnection().GetAccount()
	if account == "" {
		c.Fail(errors.New("only a player has an account"))
	}
	return Address{Type: entity.AccountType, Key: account}
}

// Character is one of an account's characters.
type Character struct {
	// Player is its player id.
	Player string
	// Slot is the field "character" of the logins that choose it, and Name what its latest login called it.
	Slot, Name string
}

func characterOf(listed *pb.AccountCharacter) Character {
	return Character{Player: listed.GetPlayer(), Slot: listed.GetCharacter(), Name: listed.GetName()}
}

// Characters returns an account's characters, without those that are being erased. Any other entity has none.
func (c *Context) Characters() []Character {
	var characters []Character
	for _, listed := range c.state().Keyed.GetAccount().GetCharacters() {
		if listed.Erasure == "" {
			characters = append(characters, characterOf(listed))
		}
	}
	return characters
}

// Login is a login that has proved its account, and has yet to be let in.
type Login struct {
	Character
	// New is set if the login would make the character.
	New bool
	// Claims are as in [Game.OnJoin].
	Claims map[string]any
}

// OnLogin runs on an account at each login, before any session or character is made. It may turn the login away with
// [Refuse], and the client then gets that with status 403. It does not run for a resume, or for a banned account.
//
// A login that the hook lets in may still fail, as when the world turns out to be full.
func (g *Game) OnLogin(hook func(c *Context, login Login) error) {
	noteHook(g.Account(), "call", entity.LoginCall, hook)
	addHookWith(&g.rules().Login, func(c *Context, call *pb.AccountCall) error {
		claims, err := decodeClaims(call.Login.GetClaims())
		if err != nil {
			return err
		}
		isNew := !call.Stored && entity.ListedCharacter(c.state().Keyed.Account, call.Character.GetPlayer()) == nil
		return hook(c, Login{Character: characterOf(call.Character), New: isNew, Claims: claims})
	})
}

// OnDeleteCharacter runs on an account whose owner asks to delete a character, and may refuse that with [Refuse].
// An operator's erasure does not ask. Either way, the character's own OnRemove runs when it goes, in no room.
func (g *Game) OnDeleteCharacter(hook func(c *Context, character Character) error) {
	noteHook(g.Account(), "call", entity.DeleteCall, hook)
	addHookWith(&g.rules().DeleteCharacter, func(c *Context, call *pb.AccountCall) error {
		return hook(c, characterOf(entity.ListedCharacter(c.state().Keyed.Account, call.Character.GetPlayer())))
	})
}
