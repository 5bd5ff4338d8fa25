package feed_test

import (
	"context"
	"fmt"
	"log"

	"github.com/nats-io/nats.go"

	"github.com/areamesh/areamesh/pkg/feed"
)

// This prints what the players of a running "areamesh dev" do.
func Example() {
	ctx := context.Background()
	nc, err := nats.Connect("nats://127.0.0.1:27021")
	if err != nil {
		log.Fatal(err)
	}
	room, err := feed.Follow(ctx, nc, "greenvale", "overworld")
	if err != nil {
		log.Fatal(err)
	}
	for {
		change, err := room.Next(ctx)
		if err != nil {
			log.Fatal(err)
		}
		if e := change.Entity; e.IsPlayer {
			fmt.Println(e.Owner, change.Kind, e.Area, e.Motion.Position)
		}
	}
}
