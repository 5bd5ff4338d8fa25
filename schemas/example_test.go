package schemas_test

import (
	"fmt"
	"log"

	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/schemas"
)

// Messages travel as Protocol Buffers. What a game puts in them is JSON.
func Example() {
	payload, err := proto.Marshal(&schemas.GameEvent{Name: "bell_rang", Data: []byte(`{"times":3}`)})
	if err != nil {
		log.Fatal(err)
	}
	var event schemas.GameEvent
	if err := proto.Unmarshal(payload, &event); err != nil {
		log.Fatal(err)
	}
	fmt.Println(event.GetName(), string(event.GetData()))
	// Output: bell_rang {"times":3}
}
