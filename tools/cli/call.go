package cli

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/areamesh/areamesh/internal/control/login"
	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/schemas"
	"github.com/areamesh/areamesh/tools/internal/ops/console"
	"github.com/areamesh/areamesh/tools/internal/ops/report"
)

func callCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "call NAME ADDRESS [JSON]", Short: "Send one of the game's commands, as its backend would"}
	cmd.Long = `Sends a command, and prints the JSON of its answer. A command takes effect once for each idempotency key.
ADDRESS is player/ID_OR_NAME for a character, online or not, TYPE/KEY for a keyed entity, or any other entity's id.`
	cmd.Example = `  areamesh call grant player/Ada '{"coin": 5}' --idempotency-key order-1001`
	cmd.Args = func(cmd *cobra.Command, args []string) error {
		if len(args) < 3 {
			return exactArgs("NAME", "ADDRESS")(cmd, args)
		}
		return exactArgs("NAME", "ADDRESS", "JSON")(cmd, args)
	}
	t := addTarget(cmd)
	key := cmd.Flags().String("idempotency-key", "", "the `key` under which the command takes effect once (default a new one)")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		// Otherwise a script whose variable is unset would get a new key for each repeat.
		if !cmd.Flags().Changed("idempotency-key") {
			*key = rand.Text()
		} else if *key == "" {
			return usagef("--idempotency-key is empty")
		}
		request, err := commandFrom(args, *key)
		if err != nil {
			return err
		}
		client, err := t.connectAsBackend(cmd.Context())
		if err != nil {
			return err
		}
		defer client.Conn.Close()
		if err := resolvePlayer(cmd.Context(), client, request); err != nil {
			return err
		}
		answer, err := client.Command(cmd.Context(), request)
		if code := refusal.Code(err); refusal.InvitesRetry(code) {
			return fmt.Errorf("%s: %w; to try again without doubling it, use --idempotency-key %s", code, err, *key)
		} else if err != nil {
			return fmt.Errorf("%s: %w", code, err)
		}
		return report.JSONLine(cmd.OutOrStdout(), json.RawMessage(answer))
	}
	return cmd
}

// commandFrom reads the arguments. A player may still be given by name.
func commandFrom(args []string, idempotencyKey string) (*schemas.CommandRequest, error) {
	request := &schemas.CommandRequest{Name: args[0], IdempotencyKey: idempotencyKey}
	if len(args) == 3 {
		request.Data = []byte(args[2])
		if !json.Valid(request.Data) {
			return nil, usagef(`%.140q is not JSON, such as '{"coin": 5}'`, args[2])
		}
	}
	switch kind, key, isAddress := strings.Cut(args[1], "/"); {
	case !isAddress:
		id, err := strconv.ParseUint(args[1], 10, 64)
		if err != nil {
			return nil, usagef("%.140q is none of player/ID_OR_NAME, TYPE/KEY and an entity's id", args[1])
		}
		request.To = &schemas.CommandRequest_EntityId{EntityId: id}
	case key == "":
		return nil, usagef("%.140q has nothing after the slash", args[1])
	case kind == entity.PlayerType:
		request.To = &schemas.CommandRequest_PlayerId{PlayerId: key}
	default:
		request.To = &schemas.CommandRequest_Keyed{Keyed: &schemas.KeyedAddress{Type: kind, Key: key}}
	}
	return request, nil
}

// resolvePlayer puts a player's id in place of their name.
func resolvePlayer(ctx context.Context, client console.Client, request *schemas.CommandRequest) (err error) {
	to, isPlayer := request.To.(*schemas.CommandRequest_PlayerId)
	switch {
	case !isPlayer:
		return nil
	case client.Conn.Opts.User != backendUser:
		to.PlayerId, err = client.PlayerID(ctx, to.PlayerId)
		return err
	case !login.IsDigest(to.PlayerId):
		return usagef("the NATS user %s may not look names up; give the player's id", backendUser)
	}
	return nil
}
