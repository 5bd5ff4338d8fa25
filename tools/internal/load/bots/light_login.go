package bots

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"time"

	"github.com/areamesh/areamesh/internal/base/task"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/protocol/loginqueue"
)

// logIn returns a connect token for a light client, once it is its turn.
func (s *swarm) logIn(ctx context.Context, name string, queued func(full bool)) (token []byte, err error) {
	ask := func(guestKey string) (err error) {
		token, err = s.askForToken(ctx, name, guestKey)
		return err
	}
	stays := func(told *loginqueue.Error) bool {
		queued(told.Reason == loginqueue.Full)
		return true
	}
	for {
		err = loginqueue.Wait(ctx, ask, stays)
		if refusal.Code(err) != refusal.RateLimited || task.Sleep(ctx, time.Second) != nil {
			return token, err
		}
	}
}

func (s *swarm) askForToken(ctx context.Context, name, guestKey string) ([]byte, error) {
	body, _ := json.Marshal(map[string]string{"name": name, "guestKey": guestKey})
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, s.LoginURL+"/v1/login", bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	response, err := s.http.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	var answer struct {
		Token []byte
		loginqueue.Refusal
	}
	err = json.NewDecoder(response.Body).Decode(&answer)
	return answer.Token, cmp.Or(answer.Err(), err)
}
