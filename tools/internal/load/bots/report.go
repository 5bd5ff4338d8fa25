package bots

import (
	"errors"
	"fmt"
	"math"
	"sync/atomic"
	"time"

	"github.com/areamesh/areamesh/pkg/client"
)

// Report is what the bots experienced. Failures cover the whole run; the other figures start
// when all bots are in and warmed up.
type Report struct {
	Count     int `json:"count"`
	Connected int `json:"connected"`
	// LoginSeconds is how long the logins took, until the warm-up began.
	LoginSeconds float64 `json:"login_seconds"`
	// Waited counts the bots that were given a place in the queue. StillWaiting counts those that were
	// there to the end, which are among the LoginFailures too.
	Waited       int `json:"waited"`
	StillWaiting int `json:"still_waiting"`
	// ConnectedMean is what the figures for each bot are divided by. It is below Connected if some came out of the queue late.
	ConnectedMean float64 `json:"connected_mean"`
	// Disconnects counts every loss of a connection, even if the bot then resumed.
	Disconnects int `json:"disconnects"`
	// The reasons are the server's stable codes, "timeout" or "network".
	LoginFailures     map[string]int `json:"login_failures"`
	DisconnectReasons map[string]int `json:"disconnect_reasons"`

	DurationSeconds float64 `json:"duration_seconds"`
	Inputs          int     `json:"inputs"`
	Handoffs        int     `json:"handoffs"`
	Corrections     int     `json:"corrections"`
	// StateHz is snapshots a second for each bot.
	StateHz float64 `json:"state_hz"`
	// WorstStateHz is that of the worst second, give or take one.
	WorstStateHz float64 `json:"worst_state_hz"`
	// VisibleMean leaves out the bot itself.
	VisibleMean         float64     `json:"visible_mean"`
	DownBytesPerClientS float64     `json:"down_bytes_per_client_s"`
	UpBytesPerClientS   float64     `json:"up_bytes_per_client_s"`
	InputAckMs          Percentiles `json:"input_ack_ms"`
	HandoffGapMs        Percentiles `json:"handoff_gap_ms"`
	// Sight is set for a swarm.
	Sight *Sight `json:"sight,omitempty"`
	// Actions counts what the play and social patterns got done, and Refusals what they did not, by the game's code.
	Actions  map[string]int `json:"actions,omitempty"`
	Refusals map[string]int `json:"refusals,omitempty"`

	firstLoginFailure, firstDisconnect error
}

// Sight says how well the bots that decode everything saw the others. A bot is seen rightly in a
// snapshot if it is within 3 cm of where the server told that bot itself that it was.
type Sight struct {
	// RightPercent covers all in view, and NearestPercent the nearest 20.
	RightPercent   float64 `json:"right_percent"`
	NearestPercent float64 `json:"nearest_percent"`
	// NearestHz is how often each of those 20 was seen rightly.
	NearestHz float64 `json:"nearest_hz"`
}

// Err is nil if every bot connected and stayed connected.
func (r Report) Err() error {
	var failed, lost error
	if r.firstLoginFailure != nil {
		failed = fmt.Errorf("%d of %d bots could not connect, the first because: %w", r.Count-r.Connected, r.Count, r.firstLoginFailure)
	}
	if r.firstDisconnect != nil {
		lost = fmt.Errorf("disconnects: %d, the first because: %w", r.Disconnects, r.firstDisconnect)
	}
	return errors.Join(failed, lost)
}

// tally is what the bots note as it happens.
type tally struct {
	loginFailures, disconnects failures
	measuring                  atomic.Bool
	inputAck, handoffGap       Histogram
	actions                    actions
	refusals                   failures
}

func (t *tally) report(count, connected int, m measurement) Report {
	r := Report{
		Count: count, Connected: connected, Disconnects: t.disconnects.total(), DurationSeconds: round(m.elapsed.Seconds()),
		Inputs: m.last.inputs - m.first.inputs, Handoffs: m.last.handoffs - m.first.handoffs, Corrections: m.last.corrections - m.first.corrections,
		InputAckMs: t.inputAck.Percentiles(), HandoffGapMs: t.handoffGap.Percentiles(),
	}
	r.LoginFailures, r.firstLoginFailure = t.loginFailures.read()
	r.DisconnectReasons, r.firstDisconnect = t.disconnects.read()
	r.Actions = t.actions.read()
	r.Refusals, _ = t.refusals.read()
	botSeconds := m.botSeconds
	if m.elapsed > 0 {
		r.ConnectedMean = round(botSeconds / m.elapsed.Seconds())
	}
	r.StateHz = ratio(m.last.snapshots-m.first.snapshots, botSeconds)
	r.WorstStateHz = round(m.leastRate)
	r.DownBytesPerClientS = ratio(m.last.down-m.first.down, botSeconds)
	r.UpBytesPerClientS = ratio(m.last.up-m.first.up, botSeconds)
	r.VisibleMean = ratio(m.visible, float64(m.views))
	if s := m.last.sight; s.all > 0 {
		r.Sight = &Sight{RightPercent: ratio(100*s.allRight, float64(s.all)), NearestPercent: ratio(100*s.nearRight, float64(s.near))}
		r.Sight.NearestHz = ratio(s.snapshots*s.nearRight, float64(s.near*m.last.seeing)*m.elapsed.Seconds())
	}
	return r
}

func ratio(amount int, per float64) float64 {
	if per == 0 {
		return 0
	}
	return round(float64(amount) / per)
}

func round(x float64) float64 { return math.Round(x*100) / 100 }

// sample sums the bots' figures at one moment.
type sample struct {
	// seeing counts the bots that decode their views.
	bots, running, seeing, visible                     int
	sight                                              sight
	inputs, snapshots, corrections, handoffs, down, up int
}

func takeSample(bots []*bot) (s sample) {
	s.bots = len(bots)
	for _, b := range bots {
		b.connection.addTo(&s)
	}
	return s
}

func (s *sample) count(stats client.Stats) {
	s.inputs += int(stats.Inputs)
	s.snapshots += int(stats.Snapshots)
	s.corrections += int(stats.Corrections)
	s.handoffs += int(stats.Handoffs)
	s.down += int(stats.BytesDown)
	s.up += int(stats.BytesUp)
}

// measurement spans the samples of a run.
type measurement struct {
	start          time.Time
	elapsed        time.Duration
	first, last    sample
	visible, views int
	botSeconds     float64
	// leastRate is the snapshots a second of each bot, between the two samples with the fewest.
	leastRate float64
}

func (m *measurement) begin(now time.Time, s sample) {
	m.start = now
	m.first = s
	m.last = s
}

func (m *measurement) add(now time.Time, s sample) {
	seconds := (now.Sub(m.start) - m.elapsed).Seconds()
	botSeconds := seconds * float64(m.last.bots+s.bots) / 2
	m.botSeconds += botSeconds
	if seconds > sampleEvery.Seconds()/2 {
		if rate := float64(s.snapshots-m.last.snapshots) / botSeconds; m.elapsed == 0 || rate < m.leastRate {
			m.leastRate = rate
		}
	}
	m.elapsed = now.Sub(m.start)
	m.last = s
	m.visible += s.visible
	m.views += s.seeing
}
