package dashboard

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/secure/bidirule"
	"golang.org/x/text/unicode/bidi"
	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/base/oneline"
	"github.com/areamesh/areamesh/internal/control/quarantine"
	"github.com/areamesh/areamesh/schemas"
)

const (
	keptEvents     = 60
	markedEntities = 16
	maxTextRunes   = 300
)

// event is a line of the log, and what the map should mark.
type event struct {
	Number int    `json:"number"`
	At     int64  `json:"at"`
	Kind   string `json:"kind"`
	Text   string `json:"text"`
	// Routine events are kept apart, so that a stream of them cannot push a failover out of the log.
	Routine  bool     `json:"routine"`
	Areas    []string `json:"areas,omitempty"`
	Entities []string `json:"entities,omitempty"`
	// unnamedTarget is a migration's target that the console had yet to list, as after a split.
	unnamedTarget string
}

type eventLog struct {
	count            int
	routine, notable []event
}

func (l *eventLog) add(e event) {
	l.count++
	e.Number = l.count
	e.Text = clipped(e.Text)
	kept := &l.notable
	if e.Routine {
		kept = &l.routine
	}
	*kept = append((*kept)[max(0, len(*kept)+1-keptEvents):], e)
}

func (l *eventLog) nameTargets(areas map[string]*schemas.AreaInfo) {
	for i := range l.routine {
		if e := &l.routine[i]; areas[e.unnamedTarget] != nil {
			e.Text = strings.Replace(e.Text, "→ "+e.unnamedTarget, "→ "+areas[e.unnamedTarget].Name, 1)
			e.unnamedTarget = ""
		}
	}
}

func (l *eventLog) newestFirst() []event {
	all := slices.Concat(l.routine, l.notable)
	slices.SortFunc(all, func(a, b event) int { return b.Number - a.Number })
	return all
}

func clipped(text string) string { return fmt.Sprintf("%.*s", maxTextRunes, text) }

// isolated fits a name into a sentence. One that is written from right to left is fenced in, as by
// HTML's bdi, or it would pull the punctuation and figures beside it into its own order.
func isolated(name string) string {
	const firstStrongIsolate, popIsolate = "\u2068", "\u2069"
	name = oneline.Clean(name)
	if bidirule.DirectionString(name) == bidi.RightToLeft {
		return firstStrongIsolate + name + popIsolate
	}
	return name
}

func (s *state) describe(message proto.Message) event {
	switch m := message.(type) {
	case *schemas.MigrationEvent:
		return s.describeMigration(m)
	case *schemas.BalanceEvent:
		return describeBalance(m)
	case *schemas.FailoverEvent:
		text := fmt.Sprintf("%s was taken from %s and given to %s", cmp.Or(m.Name, m.Area), m.FromHost, cmp.Or(m.ToHost, "no host"))
		return event{Kind: "failover", Text: because(text, m.Reason), Areas: []string{m.Area}}
	case *schemas.QuarantineEvent:
		return describeQuarantine(m)
	case *schemas.SessionEvent:
		verbs := map[string]string{"login": "logged in", "resume": "resumed", "join": "joined", "kick": "was kicked", "leave": "left"}
		return event{Kind: "session", Routine: m.Kind != "kick", Text: cmp.Or(isolated(m.Name), m.Player) + " " + cmp.Or(verbs[m.Kind], m.Kind)}
	case *schemas.RoomInfo:
		if m.Closing {
			return event{Kind: "room", Routine: true, Text: m.Id + " is closing"}
		}
		return event{Kind: "room", Routine: true, Text: fmt.Sprintf("%s has players: %d", m.Id, m.Players)}
	case *schemas.CheatEvent:
		text := fmt.Sprintf("%s broke the limit %s (%d so far)", cmp.Or(isolated(s.listedName(m.Player)), m.Player), m.Violation, m.Count)
		if m.Disconnected {
			text += " and was disconnected"
		}
		return event{Kind: "cheat", Routine: !m.Disconnected, Text: text}
	}
	return event{}
}

func because(text, reason string) string {
	if reason == "" {
		return text
	}
	return text + ": " + reason
}

func describeQuarantine(m *schemas.QuarantineEvent) event {
	hangs := m.Quarantine.GetHangs()
	if m.Kind != "hang" || len(hangs) == 0 {
		return event{Kind: "cleared", Text: fmt.Sprintf("quarantine %d was cleared", m.Quarantine.GetId())}
	}
	hang := hangs[len(hangs)-1]
	text := fmt.Sprintf("the hook %s hung, and is quarantined for %s", quarantine.DescribeHang(hang), quarantine.DescribeScope(m.Quarantine))
	return event{Kind: "hang", Text: text, Areas: []string{hang.Area}}
}

func describeBalance(m *schemas.BalanceEvent) event {
	name := cmp.Or(m.Name, m.Area)
	if !m.Applied {
		return event{Kind: "plan", Text: because("the balancer would "+m.Kind+" "+name, m.Reason)}
	}
	outcomes := map[string]string{
		"split": "was split, and its new half is on " + m.Host, "merge": "was merged with its other half",
		"move": "was moved to " + m.Host, "place": "was placed on " + m.Host, "offline": "has no host",
		"hold": "is held back", "retry": "is tried again",
	}
	return event{Kind: m.Kind, Text: because(name+" "+cmp.Or(outcomes[m.Kind], m.Kind), m.Reason), Areas: []string{m.Area, m.Other}}
}

func (s *state) describeMigration(m *schemas.MigrationEvent) event {
	e := event{Kind: "migration", Routine: true}
	who, source := fmt.Sprintf("%d entities", len(m.Entities)), ""
	if len(m.Entities) == 1 {
		who = isolated(s.entityName(m.Entities[0], m.Cause))
	}
	if len(m.Sources) > 0 {
		source = s.areaName(m.Sources[0])
	}
	e.Text = fmt.Sprintf("%s: %s → %s (%s", who, source, s.areaName(m.Target), m.Cause)
	if s.areaByID[m.Target] == nil {
		e.unnamedTarget = m.Target
	}
	if m.Error != "" {
		e.Kind = "refused"
		e.Text += ") failed: " + m.Error
		return e
	}
	e.Text += fmt.Sprintf(", %.1f ms)", m.FreezeMs)
	for _, id := range m.Entities[:min(len(m.Entities), markedEntities)] {
		e.Entities = append(e.Entities, strconv.FormatUint(id, 10))
	}
	return e
}

func (s *state) areaName(id string) string { return cmp.Or(s.areaByID[id].GetName(), id) }

func (s *state) entityName(id uint64, cause string) string {
	for _, mirror := range s.mirrors {
		c := mirror.Find(id)
		if c == nil {
			continue
		}
		if c.Player != nil {
			return s.playerName(c)
		}
		return c.Type
	}
	for _, p := range s.players.GetPlayers() {
		if p.Entity == id {
			return p.Name
		}
	}
	if cause == "login" || cause == "logout" {
		return "a player"
	}
	return "an entity"
}
