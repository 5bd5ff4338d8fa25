package chaos

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/areamesh/areamesh/pkg/client"
)

// loginPatience is the time that a visitor is given to get into the world.
const loginPatience = 10 * time.Second

// visitor is a player of the run's own, by whom it causes a fault or sees that one has taken effect.
type visitor struct {
	rig *rig
	// client is nil before the first login.
	client *client.Client
}

// enter logs in, unless the visitor is in the world. Each login is to the same character.
func (v *visitor) enter(ctx context.Context) error {
	options := client.Options{URL: "http://" + v.rig.sessions[0], Name: "visitor", HTTPClient: &http.Client{Transport: v.rig, Timeout: loginTimeout}}
	if v.client != nil {
		if v.client.Err() == nil {
			return nil
		}
		options.GuestKey = v.client.GuestKey()
	}
	entered, err := client.Connect(ctx, options)
	if err == nil {
		v.client = entered
	}
	return err
}

func (v *visitor) leave() {
	if v.client != nil {
		v.client.Close()
	}
}

func isRefusal(err error, code string) bool {
	refused, ok := errors.AsType[*client.Error](err)
	return ok && refused.Code == code
}
