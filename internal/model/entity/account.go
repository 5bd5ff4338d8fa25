package entity

import (
	"time"

	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/refusal"
)

const (
	// AccountType is the keyed type of accounts, whose keys are their ids. It leaves the name "account" to games.
	AccountType = "@account"
	// LoginCall and DeleteCall name the game's hooks that may refuse a login, and a player's wish to delete a character.
	LoginCall  = "@login"
	DeleteCall = "@delete"
	// MaxCharacters is the number of characters at which an account can make no more.
	MaxCharacters = 100
)

// AccountHook is given a character of its account, and the claims of the login that asks.
type AccountHook = func(t *Turn, call *pb.AccountCall) error

// AccountAddress returns the address of an account.
func AccountAddress(account string) *pb.Address { return &pb.Address{Type: AccountType, Key: account} }

func newAccountType() *Type {
	kind := NewType(AccountType)
	kind.Keyed = true
	kind.Placeless = true
	return kind
}

// HoldsAnything reports whether the engine has something to keep for an account, which may be nil.
func HoldsAnything(account *pb.Account) bool {
	return len(account.GetCharacters()) > 0 || account.GetBan() != nil || account.GetErasure() != ""
}

// ListedCharacter returns an account's entry for a player, or nil.
func ListedCharacter(account *pb.Account, player string) *pb.AccountCharacter {
	for _, listed := range account.GetCharacters() {
		if listed.Player == player {
			return listed
		}
	}
	return nil
}

// ErrBanned tells a player of their ban.
func ErrBanned(ban *pb.AccountBan) *refusal.Error {
	text := "this account is banned"
	if ban.UntilUnixMs != 0 {
		text += " until " + time.UnixMilli(ban.UntilUnixMs).UTC().Format(time.RFC3339)
	}
	if ban.Reason != "" {
		text += ": " + ban.Reason
	}
	return refusal.New(refusal.Banned, "%s", text)
}
