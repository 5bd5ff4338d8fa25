package chat_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/pkg/gametest"
	"github.com/areamesh/areamesh/pkg/motion"
	"github.com/areamesh/areamesh/pkg/social"
	"github.com/areamesh/areamesh/pkg/social/chat"
	"github.com/areamesh/areamesh/pkg/social/names"
)

const worldFile = `
name: test
start: main
scenes:
  main:
    view_distance: 50
    spawn_points: [[-10, 0, -10]]
    areas:
      whole: {min: [-500, -100, -500], max: [500, 400, 500]}
  hall: {kind: multi_clone, spawn_points: [[0, 0, 0]]}
  vault: {kind: multi_clone, kept: true, owned: false, spawn_points: [[0, 0, 0]]}
`

// clubs is a group whose members the test sets by hand. Its OnSpawn shows if a message makes a club anew.
type clubs struct {
	entities *game.Type
	members  *game.Record[bool]
	joined   *game.Trait[string]
}

func (cl clubs) Type() *game.Type { return cl.entities }

func (cl clubs) Of(c *game.Context) (game.Address, bool) {
	return cl.entities.Key(cl.joined.Get(c)), cl.joined.Get(c) != ""
}

func (cl clubs) Has(c *game.Context, player string) bool {
	_, has := cl.members.Get(c, player)
	return has
}

type rig struct {
	*gametest.World
	t       *testing.T
	chat    *chat.Chat
	names   *names.Names
	clubs   clubs
	flagged *game.Outbox[chat.Line]
}

func newRig(t *testing.T, cut int, options chat.Options) *rig {
	g := game.New()
	r := &rig{t: t, names: names.Add(g, names.Options{}), flagged: game.NewOutbox[chat.Line](g, "flagged")}
	r.clubs = clubs{members: game.NewRecord[bool](g, "members"), joined: game.NewTrait(g, "joined", "")}
	r.clubs.entities = g.Type("club.house", r.clubs.members).Keyed().OnSpawn(func(c *game.Context) { r.clubs.members.Set(c, "mascot", true) })
	g.Player().With(r.clubs.joined)
	options.Groups = []social.Group{r.clubs}
	r.chat = chat.Add(g, r.names, options)
	r.World = gametest.New(t, g, gametest.Options{World: []byte(worldFile), Cut: cut})
	return r
}

func atEachCut(t *testing.T, test func(t *testing.T, r *rig)) {
	for _, cut := range []int{1, 2, 4} {
		t.Run(fmt.Sprint(cut), func(t *testing.T) { test(t, newRig(t, cut, chat.Options{})) })
	}
}

type player struct {
	*gametest.Player
	r *rig
}

// join puts a player on the line x = z.
func (r *rig) join(name string, at float64) player {
	p := r.Join(name)
	r.Until(func() bool { return r.names.Has(p.Entity()) })
	p.Teleport(motion.Vec{X: at, Z: at})
	r.Step(10)
	return player{p, r}
}

func (r *rig) enrol(club string, players ...player) {
	address := r.clubs.entities.Key(club)
	for _, p := range players {
		r.DoKeyed(address, func(c *game.Context) { r.clubs.members.Set(c, p.Entity().Owner(), true) })
		r.Do(p.ID(), func(c *game.Context) {
			r.clubs.joined.Set(c, club)
			c.Watch(address)
		})
	}
	r.Step(10)
}

// want checks an error's code, which is "" for success.
func (r *rig) want(code string, err error) {
	r.t.Helper()
	if gametest.Code(err) != code || code == "" && err != nil {
		r.t.Fatalf("got %v, want the code %q", err, code)
	}
}

func (p player) start(channel, text string) *gametest.Pending {
	return p.Send(0, "chat_send", map[string]string{"channel": channel, "text": text})
}

func (p player) say(channel, text string) error { return p.start(channel, text).Wait(nil) }

func describe(line chat.Line) string { return line.Channel + " " + line.From + ": " + line.Text }

func (p player) heard() (lines []string) {
	p.r.Run(200 * time.Millisecond)
	for _, event := range p.Events() {
		var line chat.Line
		if event.Name == "chat" && json.Unmarshal(event.Data, &line) == nil {
			lines = append(lines, describe(line))
		}
	}
	return lines
}

func (p player) wantHeard(want ...string) {
	p.r.t.Helper()
	if got := p.heard(); !slices.Equal(got, want) {
		p.r.t.Errorf("%s heard %q, want %q", p.Entity().Owner(), got, want)
	}
}

func (p player) history(channel string) (lines []string, err error) {
	var history chat.History
	err = p.Call("chat_history", map[string]string{"channel": channel}, &history)
	for _, line := range history.Lines {
		lines = append(lines, describe(line))
	}
	return lines, err
}

func (p player) wantHistory(channel string, want ...string) {
	p.r.t.Helper()
	if got, err := p.history(channel); err != nil || !slices.Equal(got, want) {
		p.r.t.Errorf("%s read %q, %v; want %q", p.Entity().Owner(), got, err, want)
	}
}

// stored returns the lines of every history, in rooms that are open or stowed and on keyed entities.
func (r *rig) stored() (lines []string) {
	keepers := slices.Concat(r.KeyedEntities("chat.world"), r.KeyedEntities("club.house"), r.Entities("scene"))
	for _, room := range r.Rooms("hall") {
		keepers = append(keepers, r.EntitiesIn(room.ID, "scene")...)
	}
	for _, room := range r.KeptRooms("vault") {
		keepers = append(keepers, r.EntitiesIn(room.ID, "scene")...)
	}
	for _, keeper := range keepers {
		for _, line := range game.StoredRows[chat.Line](keeper, "chat.lines") {
			lines = append(lines, describe(line))
		}
	}
	return lines
}

func (r *rig) wantStored(want ...string) {
	r.t.Helper()
	if got := r.stored(); !slices.Equal(got, want) {
		r.t.Errorf("the histories hold %q, want %q", got, want)
	}
}
