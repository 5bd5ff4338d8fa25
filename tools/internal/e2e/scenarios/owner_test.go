package scenarios

import (
	"testing"

	"github.com/areamesh/areamesh/pkg/client"
	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/schemas"
	"github.com/areamesh/areamesh/tools/internal/e2e/worldtest"
)

func TestNobodyOwnsARoomThatTheConsoleOpened(t *testing.T) {
	t.Parallel()
	const file = "{name: w, start: land, scenes: {land: {}, match: {kind: multi_clone}}}"
	w := worldtest.Start(t, worldtest.Options{File: file, Game: game.New()})
	room, err := w.Console.CreateRoom(t.Context(), &schemas.CreateRoom{Scene: "match"})
	if err != nil {
		t.Fatal(err)
	}
	ada := w.Join("Ada")
	if _, err := ada.EnterRoom(t.Context(), client.Destination{Room: room.Id}); err != nil {
		t.Fatal(err)
	}
	wantRefusal(t, ada.CloseRoom(t.Context()), "forbidden")
}
