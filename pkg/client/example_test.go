package client_test

import (
	"context"
	"log"

	"github.com/areamesh/areamesh/pkg/client"
	"github.com/areamesh/areamesh/pkg/motion"
)

func Example() {
	ctx := context.Background()
	c, err := client.Connect(ctx, client.Options{URL: "http://127.0.0.1:27022", Name: "Ada", On: client.Handlers{
		Enter:  func(id uint64, entityType string) { log.Println(entityType, id, "is in view") },
		GaveUp: func(cause error) { log.Println("the connection is lost:", cause) },
	}})
	if err != nil {
		log.Println(err)
		return
	}
	defer c.Close()

	if err := c.SetInput(motion.Input{Forward: 1}); err != nil {
		log.Println(err)
	}
	// Once a frame:
	for _, e := range c.Entities() {
		log.Println("draw", e.Type, "at", e.Motion.Position)
	}

	// The game must let owners write "volume". These hundred values cost a request or two.
	traits := c.NewBatcher(client.BatcherOptions{})
	for volume := range 100 {
		if err := traits.Set(c.Self().Entity, "volume", volume); err != nil {
			log.Println(err)
		}
	}
	if err := traits.Close(ctx); err != nil {
		log.Println(err)
	}
}
