package console

import (
	"context"
	"time"

	"github.com/areamesh/areamesh/schemas"
)

// Account describes an account. Like the commands below, it takes the account's id, or a player's id or name.
func (c Client) Account(ctx context.Context, account string) (*schemas.AccountInfo, error) {
	return c.askAboutAccount(ctx, "account", &schemas.AccountRequest{Account: account})
}

// Ban disconnects an account, and refuses its logins for a time, or with 0 for ever.
func (c Client) Ban(ctx context.Context, account string, length time.Duration, reason string) (*schemas.AccountInfo, error) {
	return c.askAboutAccount(ctx, "ban", &schemas.AccountRequest{Account: account, BanSeconds: length.Seconds(), Reason: reason})
}

// Unban lifts any ban.
func (c Client) Unban(ctx context.Context, account string) (*schemas.AccountInfo, error) {
	return c.askAboutAccount(ctx, "unban", &schemas.AccountRequest{Account: account})
}

// Erase removes an account, and returns the characters that it had.
func (c Client) Erase(ctx context.Context, account string) (*schemas.AccountInfo, error) {
	return c.askAboutAccount(ctx, "erase", &schemas.AccountRequest{Account: account})
}

func (c Client) askAboutAccount(ctx context.Context, name string, request *schemas.AccountRequest) (*schemas.AccountInfo, error) {
	info := &schemas.AccountInfo{}
	return info, c.call(ctx, "session", name, request, info)
}

// Export returns all that belongs to the character of a player id.
func (c Client) Export(ctx context.Context, player string) (*schemas.CharacterExport, error) {
	export := &schemas.CharacterExport{}
	return export, c.call(ctx, "session", "export", &schemas.PlayerRequest{Player: player}, export)
}
