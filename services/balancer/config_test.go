package balancer

import (
	"testing"
	"time"

	"github.com/areamesh/areamesh/internal/control/balance"
	"github.com/areamesh/areamesh/internal/control/balancing"
	"github.com/areamesh/areamesh/internal/sim/area"
)

func TestEachSettingIsPassedOn(t *testing.T) {
	config := Config{
		BalanceMode: balancing.ModePlan, BalanceInterval: 7 * time.Second, BalanceCoolDown: 11 * time.Second,
		BalanceOverloaded: 0.7, BalanceUnderloaded: 0.1, MinAreaSize: 13,
	}
	want := balancing.Config{Mode: balancing.ModePlan, Interval: 7 * time.Second, Policy: balance.Policy{
		CoolDown: 11 * time.Second, Overloaded: 0.7, Underloaded: 0.1, MinSize: 13, MaxEntities: area.MaxEntities,
	}}
	if got := config.balancingConfig(); got != want {
		t.Fatalf("got %+v, want %+v", got, want)
	}
}
