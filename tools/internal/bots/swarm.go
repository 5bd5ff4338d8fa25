package bots

import (
	"bytes"
	"context"
	"encoding/json"
	"math"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/areamesh/areamesh/internal/refusal"
)

const (
	// wheelEvery is how late a drone's tick may be.
	wheelEvery     = time.Second / 300
	handshakeEvery = 20 * time.Millisecond
	never          = time.Duration(math.MaxInt64)
	// witnesses is how many of a swarm's bots decode everything.
	witnesses = 10
)

// swarm ticks thousands of bots from one goroutine, so that they cost little more than their sockets.
type swarm struct {
	*run
	began  time.Time
	drones []atomic.Pointer[drone]
	truth  truth
}

// startSwarm ticks until stop.
func (r *run) startSwarm() (s *swarm, stop func()) {
	s = &swarm{run: r, began: time.Now(), drones: make([]atomic.Pointer[drone], r.Count), truth: newTruth(r.Count)}
	ctx, stop := context.WithCancel(context.Background())
	go func() {
		wheel, due := time.NewTicker(wheelEvery), make([]time.Duration, r.Count)
		defer wheel.Stop()
		for ; ctx.Err() == nil; <-wheel.C {
			now := time.Since(s.began)
			for i, at := range due {
				if at <= now {
					if d := s.drones[i].Load(); d != nil {
						due[i] = d.advance()
					}
				}
			}
		}
	}()
	return s, stop
}

// isWitness spreads them over the order of logins, which is the gateway's order of sending too.
func (s *swarm) isWitness(number int) bool { return (number-1)%max(1, s.Count/witnesses) == 0 }

func (s *swarm) logIn(ctx context.Context, name string) (token []byte, err error) {
	body, _ := json.Marshal(map[string]string{"name": name})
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
		Token          []byte
		Error, Message string
	}
	if err = json.NewDecoder(response.Body).Decode(&answer); answer.Error != "" {
		err = refusal.New(answer.Error, "%s", answer.Message)
	}
	return answer.Token, err
}
