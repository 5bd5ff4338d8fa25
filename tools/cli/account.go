package cli

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/areamesh/areamesh/schemas"
	"github.com/areamesh/areamesh/tools/internal/ops/console"
	"github.com/areamesh/areamesh/tools/internal/ops/report"
)

func accountCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "account", Short: "Show, ban, export and erase accounts",
		Long: "Show, ban, export and erase accounts. ACCOUNT is an account's id, or the id or name of one of its players.",
	}
	cmd.AddCommand(
		consoleCommand("show ACCOUNT", "Show an account's characters, ban and traits", accountShow),
		banCommand(),
		consoleCommand("unban ACCOUNT", "Lift an account's ban", accountUnban),
		exportCommand(),
		consoleCommand("erase ACCOUNT", "Remove an account and its characters for good; a ban stays", accountErase),
	)
	return cmd
}

type accountReport struct {
	ID         string                   `json:"id"`
	Ban        *banReport               `json:"ban"`
	Erasing    bool                     `json:"erasing"`
	Characters []accountCharacterReport `json:"characters"`
	fieldsReport
}

type banReport struct {
	Since time.Time `json:"since"`
	// Until is nil for a ban without end.
	Until  *time.Time `json:"until"`
	Reason string     `json:"reason"`
}

type accountCharacterReport struct {
	ID        string `json:"id"`
	Character string `json:"character"`
	Name      string `json:"name"`
	LoggedIn  bool   `json:"logged_in"`
	Erasing   bool   `json:"erasing"`
	*exportedCharacter
}

// reportFields is describeFields without a table.
func reportFields(e *schemas.EntityInfo) fieldsReport { return describeFields(e, &report.Table{}) }

func reportAccount(info *schemas.AccountInfo) accountReport {
	r := accountReport{ID: info.Id, Erasing: info.Erasing, Characters: []accountCharacterReport{}, fieldsReport: reportFields(info.Entity)}
	if ban := info.Ban; ban != nil {
		r.Ban = &banReport{Since: time.UnixMilli(ban.SinceUnixMs).UTC(), Reason: ban.Reason}
		if ban.UntilUnixMs != 0 {
			r.Ban.Until = new(time.UnixMilli(ban.UntilUnixMs).UTC())
		}
	}
	for _, c := range info.Characters {
		r.Characters = append(r.Characters, accountCharacterReport{ID: c.Player, Character: c.Character, Name: c.Name, LoggedIn: c.LoggedIn, Erasing: c.Erasing})
	}
	return r
}

func (b *banReport) String() string {
	if b == nil {
		return "none"
	}
	text := "for ever"
	if b.Until != nil {
		text = "until " + b.Until.Format(time.RFC3339)
	}
	if b.Reason != "" {
		text += ": " + b.Reason
	}
	return text
}

// describeAccount gives each character a row that starts with label.
func describeAccount(info *schemas.AccountInfo, label string) (found findings) {
	r := reportAccount(info)
	found.value = r
	found.table.Row("account", r.ID)
	found.table.Row("ban", r.Ban.String())
	if r.Erasing {
		found.table.Row("state", "being erased")
	}
	for _, c := range r.Characters {
		text := fmt.Sprintf("%s (%s)", c.Name, c.ID)
		if c.Erasing {
			text += ", being erased"
		} else if c.LoggedIn {
			text += ", logged in"
		}
		found.table.Row(label, text)
	}
	describeFields(info.Entity, &found.table)
	return found
}

func accountShow(ctx context.Context, client console.Client, args []string) (findings, error) {
	info, err := client.Account(ctx, args[0])
	return describeAccount(info, "character"), err
}

func banCommand() *cobra.Command {
	var length time.Duration
	var reason string
	ban := func(ctx context.Context, client console.Client, args []string) (findings, error) {
		info, err := client.Ban(ctx, args[0], length, reason)
		return describeAccount(info, "character"), err
	}
	cmd := consoleCommand("ban ACCOUNT", "Disconnect an account, and refuse its logins", ban)
	cmd.Flags().DurationVar(&length, "for", 0, "how long the ban lasts, such as 72h (default for ever)")
	cmd.Flags().StringVar(&reason, "reason", "", "the `TEXT` that the player is told")
	cmd.Args = cobra.MatchAll(cmd.Args, func(cmd *cobra.Command, _ []string) error {
		if cmd.Flags().Changed("for") && length <= 0 {
			return usagef("--for: %s is not above 0; leave it out for a ban without end", length)
		}
		return nil
	})
	return cmd
}

func accountUnban(ctx context.Context, client console.Client, args []string) (findings, error) {
	info, err := client.Unban(ctx, args[0])
	return describeAccount(info, "character"), err
}

func accountErase(ctx context.Context, client console.Client, args []string) (findings, error) {
	info, err := client.Erase(ctx, args[0])
	return describeAccount(info, "erased"), err
}
