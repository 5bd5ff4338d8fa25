package login

import (
	"context"
	"errors"
	"math"
	"slices"
	"time"

	"github.com/areamesh/areamesh/internal/base/oneline"
	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/process/node"
	"github.com/areamesh/areamesh/internal/storage/store"
	"github.com/areamesh/areamesh/schemas"
)

const (
	maxReasonBytes = 256
	maxBan         = 100 * 365 * 24 * time.Hour
)

func (s *Service) serveAccounts() error {
	n := s.node
	return errors.Join(
		node.Handle(n, "account", n.Subjects.Console("account"), s.ShowAccount),
		node.Handle(n, "ban", n.Subjects.Console("ban"), s.Ban),
		node.Handle(n, "unban", n.Subjects.Console("unban"), s.Unban),
		node.Handle(n, "erase", n.Subjects.Console("erase"), s.Erase),
		node.Handle(n, "export", n.Subjects.Console("export"), s.exportCharacter),
	)
}

// ShowAccount describes an account.
func (s *Service) ShowAccount(ctx context.Context, request *schemas.AccountRequest) (*schemas.AccountInfo, error) {
	account, err := s.findAccount(ctx, request.Account)
	if err != nil {
		return nil, err
	}
	answer, err := s.readWholeAccount(ctx, account)
	if err != nil {
		return nil, err
	}
	return s.describeAccount(account, answer)
}

// Ban replaces any ban that an account has, and ends its session.
func (s *Service) Ban(ctx context.Context, request *schemas.AccountRequest) (*schemas.AccountInfo, error) {
	reason := oneline.Clean(request.Reason)
	switch {
	case !(request.BanSeconds >= 0 && request.BanSeconds <= maxBan.Seconds()):
		return nil, refusal.New(refusal.Invalid, "a ban lasts up to 100 years, or with no length for ever")
	case len(reason) > maxReasonBytes:
		return nil, refusal.New(refusal.TooLarge, "the reason has %d bytes; the limit is %d", len(reason), maxReasonBytes)
	}
	account, err := s.findAccount(ctx, request.Account)
	if err != nil {
		return nil, err
	}
	answer, err := s.order(ctx, account, &pb.AccountCall{Kind: pb.AccountCall_BAN, BanMs: int64(math.Ceil(request.BanSeconds * 1000)), Reason: reason})
	if err != nil {
		return nil, err
	}
	s.node.Log.Info("an account is banned", "account", account, "seconds", request.BanSeconds)
	return s.describeAccount(account, answer)
}

// Unban lifts any ban that an account has.
func (s *Service) Unban(ctx context.Context, request *schemas.AccountRequest) (*schemas.AccountInfo, error) {
	account, err := s.findAccount(ctx, request.Account)
	if err != nil {
		return nil, err
	}
	answer, err := s.callAccount(ctx, account, &pb.AccountCall{Kind: pb.AccountCall_UNBAN})
	if err != nil {
		return nil, err
	}
	s.node.Log.Info("an account's ban is lifted", "account", account)
	return s.describeAccount(account, answer)
}

// Erase removes an account and its characters, but not its ban. It answers with the characters that it has erased.
func (s *Service) Erase(ctx context.Context, request *schemas.AccountRequest) (*schemas.AccountInfo, error) {
	account, err := s.findAccount(ctx, request.Account)
	if err != nil {
		return nil, err
	}
	erased := &pb.Account{}
	for more := true; more; {
		more, err = s.adoptUnlisted(ctx, account)
		if err != nil {
			return nil, err
		}
		answer, err := s.order(ctx, account, &pb.AccountCall{Kind: pb.AccountCall_ERASE})
		if err != nil {
			return nil, err
		}
		erased.Ban = answer.Account.GetBan()
		for _, listed := range answer.Account.GetCharacters() {
			erased.Characters = append(erased.Characters, &pb.AccountCharacter{Player: listed.Player, Character: listed.Character, Name: listed.Name})
		}
	}
	s.node.Log.Info("an account is erased", "account", account, "characters", len(erased.Characters))
	return s.describeAccount(account, &pb.AccountAnswer{Account: erased})
}

func (s *Service) describeAccount(account string, answer *pb.AccountAnswer) (*schemas.AccountInfo, error) {
	state := answer.Account
	info := &schemas.AccountInfo{Id: account, Erasing: state.GetErasure() != ""}
	if ban := state.GetBan(); ban != nil {
		info.Ban = &schemas.BanInfo{SinceUnixMs: ban.SinceUnixMs, UntilUnixMs: ban.UntilUnixMs, Reason: ban.Reason}
	}
	session := s.sessions.Get(sessionPrefix + account)
	for _, listed := range state.GetCharacters() {
		loggedIn := session.GetPlayer() == listed.Player && session.Stage != pb.Session_LEAVING && info.Ban == nil
		info.Characters = append(info.Characters, &schemas.CharacterInfo{
			Player: listed.Player, Character: listed.Character, Name: listed.Name, LoggedIn: loggedIn, Erasing: listed.Erasure != "",
		})
	}
	if len(answer.Entity) > 0 {
		e, err := entity.Decode(answer.Entity)
		if err != nil {
			return nil, err
		}
		info.Entity = e.Detail()
	}
	return info, nil
}

// findAccount resolves an account's id, or a player's id or name. Unlike findCharacter it prefers no namesake,
// since an erasure cannot be undone.
func (s *Service) findAccount(ctx context.Context, query string) (string, error) {
	if s.config.IsID(query) {
		account, err := s.accountOfPlayer(ctx, query)
		if !errors.Is(err, store.ErrNotFound) {
			return account, err
		}
		if exists, err := s.accountExists(ctx, query); exists || err != nil {
			return query, err
		}
	}
	players, err := s.listNamed(ctx, query)
	if err != nil {
		return "", err
	}
	for _, session := range s.index.named(oneline.Clean(query)) {
		players = append(players, session.Player)
	}
	return s.onlyAccountOf(ctx, query, slices.Compact(slices.Sorted(slices.Values(players))))
}

func (s *Service) onlyAccountOf(ctx context.Context, name string, players []string) (string, error) {
	accounts := map[string]bool{}
	for _, player := range players {
		account, err := s.accountOfPlayer(ctx, player)
		if errors.Is(err, store.ErrNotFound) {
			continue
		}
		accounts[account] = true
		if len(accounts) > 1 || err != nil && len(players) > 1 {
			return "", errNamesakes(name, players)
		} else if err != nil {
			return "", err
		}
	}
	for account := range accounts {
		return account, nil
	}
	return "", refusal.New(refusal.NotFound, "there is no account or player %q", name)
}

// accountExists waits for the listing of old characters only if it must.
func (s *Service) accountExists(ctx context.Context, account string) (bool, error) {
	for _, read := range []func(context.Context, string) (*pb.AccountAnswer, error){s.readAccount, s.readWholeAccount} {
		answer, err := read(ctx, account)
		if err != nil || entity.HoldsAnything(answer.Account) || len(answer.Entity) > 0 {
			return err == nil, err
		}
	}
	return false, nil
}

// accountOfPlayer gives store.ErrNotFound if there is no such player.
func (s *Service) accountOfPlayer(ctx context.Context, player string) (string, error) {
	if account := s.accountOf(player); account != "" {
		return account, nil
	}
	_, entities, err := s.readCharacter(ctx, player)
	if err != nil {
		return "", err
	}
	if account := accountIn(entities[0]); account != "" {
		return account, nil
	}
	return "", refusal.New(refusal.NotFound, "release 0.1 made player %s, who never entered the world and so names no account; give the account's id", player)
}
