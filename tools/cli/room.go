package cli

import (
	"context"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/areamesh/areamesh/schemas"
	"github.com/areamesh/areamesh/tools/internal/ops/console"
)

func roomCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "room", Short: "List, create, close and delete rooms"}
	cmd.AddCommand(
		roomListCommand(),
		roomCreateCommand(),
		consoleCommand("close ROOM", "Send a room's players back, and destroy it unless it is kept", roomClose),
		consoleCommand("delete ROOM", "Destroy a kept room for good, with all that is in it", roomDelete),
	)
	return cmd
}

type roomReport struct {
	ID           string `json:"id"`
	Scene        string `json:"scene"`
	Kind         string `json:"kind"`
	Owner        string `json:"owner"`
	Players      uint32 `json:"players"`
	MaxPlayers   uint32 `json:"max_players"`
	ByInvitation bool   `json:"by_invitation"`
	Closing      bool   `json:"closing"`
	Key          string `json:"key,omitempty"`
	Stowed       bool   `json:"stowed,omitempty"`
}

func describeRooms(rooms ...*schemas.RoomInfo) (list []roomReport, found findings) {
	list = []roomReport{}
	// The last column is there only if it has something to show.
	columns := 6
	if slices.ContainsFunc(rooms, func(r *schemas.RoomInfo) bool { return r.Key != "" }) {
		columns++
	}
	found.table.Row([]any{"ID", "SCENE", "KIND", "OWNER", "PLAYERS", "STATE", "KEY"}[:columns]...)
	for _, r := range rooms {
		list = append(list, roomReport{r.Id, r.Scene, r.Kind, r.Owner, r.Players, r.MaxPlayers, r.ByInvitation, r.Closing, r.Key, r.Stowed})
		players, state := fmt.Sprint(r.Players), "open"
		if r.MaxPlayers > 0 {
			players = fmt.Sprintf("%d/%d", r.Players, r.MaxPlayers)
		}
		switch {
		case r.Closing:
			state = "closing"
		case r.Stowed:
			state = "stowed"
		case r.Kind == "single_clone":
			state = "private"
		case r.ByInvitation:
			state = "by invitation"
		}
		found.table.Row([]any{r.Id, r.Scene, r.Kind, r.Owner, players, state, r.Key}[:columns]...)
	}
	found.value = list
	return list, found
}

func roomListCommand() *cobra.Command {
	var kept bool
	cmd := consoleCommand("list", "List the open rooms", func(ctx context.Context, client console.Client, _ []string) (findings, error) {
		list := client.Rooms
		if kept {
			list = client.KeptRooms
		}
		rooms, err := list(ctx)
		_, found := describeRooms(rooms...)
		return found, err
	})
	cmd.Flags().BoolVar(&kept, "kept", false, "list the kept rooms instead, open or stowed")
	return cmd
}

func roomCreateCommand() *cobra.Command {
	var party []string
	var byInvitation bool
	var key string
	cmd := consoleCommand("create SCENE", "Open a room of a clone scene", func(ctx context.Context, client console.Client, args []string) (findings, error) {
		ids, err := playerIDs(ctx, client, party)
		if err != nil {
			return findings{}, err
		}
		room, err := client.CreateRoom(ctx, &schemas.CreateRoom{Scene: args[0], Party: ids, ByInvitation: byInvitation, Key: key})
		list, found := describeRooms(room)
		found.value = list[0]
		return found, err
	})
	cmd.Flags().StringSliceVar(&party, "party", nil, "the `PLAYERS` to take in together, by name or id and separated by commas; the first owns the room")
	cmd.Flags().BoolVar(&byInvitation, "by-invitation", false, "admit only the party, and those whom the owner invites")
	cmd.Flags().StringVar(&key, "key", "", "the `KEY` of a kept room, which is made if there is none")
	resolve := cmd.PreRunE
	cmd.PreRunE = func(cmd *cobra.Command, args []string) error {
		if byInvitation && len(party) == 0 {
			return usagef("--by-invitation needs --party, or nobody could enter the room")
		}
		return resolve(cmd, args)
	}
	return cmd
}

type closeReport struct {
	ID      string `json:"id"`
	Closing bool   `json:"closing"`
}

func roomClose(ctx context.Context, client console.Client, args []string) (found findings, err error) {
	found.value = closeReport{args[0], true}
	found.table.Row("closing " + args[0])
	return found, client.CloseRoom(ctx, args[0])
}

func roomDelete(ctx context.Context, client console.Client, args []string) (found findings, err error) {
	found.value = closeReport{args[0], true}
	found.table.Row("deleting " + args[0])
	return found, client.DeleteRoom(ctx, args[0])
}
