package balancer

import (
	"fmt"
	"time"

	"github.com/areamesh/areamesh/internal/control/balance"
	"github.com/areamesh/areamesh/internal/control/balancing"
	"github.com/areamesh/areamesh/internal/process/node"
	"github.com/areamesh/areamesh/internal/process/proc"
	"github.com/areamesh/areamesh/internal/sim/area"
)

// Config is the service's configuration. [proc.Main] reads it from AREAMESH_* variables, with the defaults
// in its tags; [Run] fills in none of them.
type Config struct {
	proc.Config
	BalanceMode        string        `split_words:"true" default:"auto" desc:"off, plan (only say what it would do) or auto"`
	BalanceInterval    time.Duration `split_words:"true" default:"30s" desc:"The time between passes"`
	BalanceCoolDown    time.Duration `split_words:"true" default:"20s" desc:"How long a pass leaves an area alone after a change"`
	BalanceOverloaded  float64       `split_words:"true" default:"0.8" desc:"The share of tick time, or of an area's limit, above which it is split or moved"`
	BalanceUnderloaded float64       `split_words:"true" default:"0.3" desc:"The share below which two halves together are merged"`
	MinAreaSize        float64       `split_words:"true" default:"24" desc:"The shortest side that a split may leave, in metres"`
}

func (c Config) validate() error {
	switch {
	case c.BalanceMode != balancing.ModeOff && c.BalanceMode != balancing.ModePlan && c.BalanceMode != balancing.ModeAuto:
		return fmt.Errorf("AREAMESH_BALANCE_MODE: %q is not off, plan or auto", c.BalanceMode)
	case c.BalanceInterval < 100*time.Millisecond:
		return fmt.Errorf("AREAMESH_BALANCE_INTERVAL: %s is less than 100ms", c.BalanceInterval)
	case c.BalanceCoolDown < 2*node.BeatInterval:
		return fmt.Errorf("AREAMESH_BALANCE_COOL_DOWN: %s is less than the 2s that it takes to measure an area", c.BalanceCoolDown)
	case !(c.BalanceOverloaded > 0 && c.BalanceOverloaded <= 1):
		return fmt.Errorf("AREAMESH_BALANCE_OVERLOADED: %g is not above 0 and at most 1", c.BalanceOverloaded)
	case !(c.BalanceUnderloaded >= 0 && c.BalanceUnderloaded < c.BalanceOverloaded):
		return fmt.Errorf("AREAMESH_BALANCE_UNDERLOADED: %g is not from 0 to below AREAMESH_BALANCE_OVERLOADED", c.BalanceUnderloaded)
	case !(c.MinAreaSize >= 3*area.Margin):
		return fmt.Errorf("AREAMESH_MIN_AREA_SIZE: %g is less than %d m", c.MinAreaSize, 3*area.Margin)
	}
	return nil
}

func (c Config) balancingConfig() balancing.Config {
	return balancing.Config{Mode: c.BalanceMode, Interval: c.BalanceInterval, Policy: balance.Policy{
		Overloaded: c.BalanceOverloaded, Underloaded: c.BalanceUnderloaded, CoolDown: c.BalanceCoolDown,
		MinSize: c.MinAreaSize, MaxEntities: area.MaxEntities,
	}}
}
