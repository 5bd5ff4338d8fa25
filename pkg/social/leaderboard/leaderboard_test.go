package leaderboard

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/pkg/gametest"
	"github.com/areamesh/areamesh/pkg/social/names"
)

// slowField has few ticks, so that seasons pass quickly.
const slowField = "name: field\nscenes: {field: {tick_rate: 10, send_rate: 10, spawn_points: [[0, 0, 0]]}}\n"

type rig struct {
	*gametest.World
	t            *testing.T
	all          *Leaderboards
	points, laps *Board
	// prizes is a record of the entity "prizes/all". It lists what each season's end was told, by the order of the ends.
	prizes *game.Record[string]
	// failing makes that hook fail.
	failing bool
}

func start(t *testing.T, winners int) *rig {
	g := game.New()
	r := &rig{t: t, all: Add(g, names.Add(g, names.Options{})), prizes: game.NewRecord[string](g, "prizes")}
	r.points = r.all.Board("points", Options{Seasons: Every(time.Minute, time.Time{}), Keep: 1, Winners: winners})
	r.laps = r.all.Board("laps", Options{LowestFirst: true})
	hall := g.Type("prizes", r.prizes).Keyed()
	award := game.NewMessage[string](g, "award").On(hall, func(c *game.Context, _ game.Sender, text string) error {
		r.prizes.Set(c, fmt.Sprint(len(maps.Collect(r.prizes.Rows(c)))), text)
		return nil
	})
	r.points.OnSeasonEnd(func(c *game.Context, _ Season, winners []Entry) {
		award.SendTo(c, hall.Key("all"), describe(winners))
		if r.failing {
			c.Fail(errors.New("planted"))
		}
	})
	r.World = gametest.New(t, g, gametest.Options{World: []byte(slowField)})
	return r
}

func describe(entries []Entry) string {
	var places []string
	for _, e := range entries {
		places = append(places, fmt.Sprintf("%d.%s=%v", e.Rank, e.Data.Name, e.Score))
	}
	return strings.Join(places, " ")
}

func (r *rig) score(p *gametest.Player, change func(*game.Context, float64), points float64) {
	r.Do(p.ID(), func(c *game.Context) { change(c, points) })
}

func (r *rig) read(p *gametest.Player, request string, in any) (page Page) {
	r.t.Helper()
	r.Run(2 * time.Second)
	if err := p.Call(request, in, &page); err != nil {
		r.t.Fatal(err)
	}
	return page
}

func (r *rig) want(p *gametest.Player, request string, in any, want string) {
	r.t.Helper()
	if got := describe(r.read(p, request, in).Entries); got != want {
		r.t.Errorf("%s %+v gives %q, want %q", request, in, got, want)
	}
}

// nextSeason runs until a second into the next season.
func (r *rig) nextSeason(p *gametest.Player) {
	var left time.Duration
	r.Do(p.ID(), func(c *game.Context) { left = time.UnixMilli(r.points.seasonAt(c.Now()).End).Sub(c.Now()) })
	r.Run(left + time.Second)
}

func (r *rig) awarded() (all []string) {
	if hall, exists := r.Keyed(game.Address{Type: "prizes", Key: "all"}); exists {
		for _, text := range r.prizes.Rows(hall) {
			all = append(all, text)
		}
	}
	return all
}

// stored returns all that the boards' entities hold.
func (r *rig) stored() string {
	var text strings.Builder
	for _, index := range []string{"index.leaderboard.highest", "index.leaderboard.lowest"} {
		for _, e := range slices.Concat(r.KeyedEntities(index), r.KeyedEntities(index+".node")) {
			for key, row := range game.StoredRows[json.RawMessage](e, index+".rows") {
				fmt.Fprintf(&text, "%s %s %s\n", e.Key(), key, row)
			}
		}
	}
	for _, e := range r.KeyedEntities("leaderboard.keeper") {
		fmt.Fprintln(&text, maps.Collect(r.all.keeper.winners.Rows(e)))
	}
	return text.String()
}

func TestScoresAreAddedOrKeptAndRead(t *testing.T) {
	r := start(t, 0)
	ada, bo, cy := r.Join("Ada"), r.Join("Bo"), r.Join("Cy")
	r.nextSeason(ada)
	r.want(cy, "leaderboard_rank", Rank{Board: "points"}, "")
	r.score(ada, r.points.Add, 2)
	r.score(ada, r.points.Add, 3)
	r.score(bo, r.points.Best, 7)
	r.score(bo, r.points.Best, 6)
	r.score(cy, r.points.Best, -1)
	for _, lap := range []float64{31.5, 29.5, 30} {
		r.score(ada, r.laps.Best, lap)
	}
	r.score(bo, r.laps.Best, 40)

	r.want(cy, "leaderboard_top", Top{Board: "laps"}, "1.Ada=29.5 2.Bo=40")
	first := r.read(cy, "leaderboard_top", Top{Board: "points", Limit: 2})
	if describe(first.Entries) != "1.Bo=7 2.Ada=5" || first.Total != 3 || first.Entries[0].Data.ID != bo.Entity().Owner() {
		t.Errorf("the first page is %+v", first)
	}
	r.want(cy, "leaderboard_top", Top{Board: "points", After: first.Next}, "3.Cy=-1")
	r.want(ada, "leaderboard_rank", Rank{Board: "points"}, "2.Ada=5")
	r.want(cy, "leaderboard_rank", Rank{Board: "points", Around: 1}, "2.Ada=5 3.Cy=-1")

	var list map[string]Description
	err := ada.Call("leaderboard_list", nil, &list)
	if seasons := list["points"].Seasons; err != nil || len(seasons) != 2 || seasons[1].End != seasons[0].Start || !list["laps"].LowestFirst {
		t.Errorf("the list is %+v: %v", list, err)
	}
}

func TestBadInputIsRefused(t *testing.T) {
	r := start(t, 0)
	ada := r.Join("Ada")
	for top, code := range map[Top]string{
		{Board: "nothing"}: "unknown_board", {Board: "laps", SeasonsAgo: 1}: "unknown_season",
		{Board: "points", SeasonsAgo: 2}: "unknown_season", {Board: "points", SeasonsAgo: -1}: "unknown_season",
		{Board: "laps", Limit: 101}: "invalid", {Board: "laps", After: "?"}: "invalid",
	} {
		if err := ada.Call("leaderboard_top", top, nil); gametest.Code(err) != code {
			t.Errorf("%+v gives %v, want %s", top, err, code)
		}
	}
	for name, declare := range map[string]func(){
		"a second of that name": func() { r.all.Board("laps", Options{}) },
		"a slash":               func() { r.all.Board("a/b", Options{}) },
		"too many seasons":      func() { r.all.Board("a", Options{Keep: MaxKeep + 1}) },
		"too many winners":      func() { r.all.Board("a", Options{Winners: MaxWinners + 1}) },
		"a short season":        func() { Every(time.Second, time.Time{}) },
		"an end that is never":  func() { r.laps.OnSeasonEnd(nil) },
	} {
		t.Run(name, func(t *testing.T) {
			defer func() {
				if recover() == nil {
					t.Error("it was declared")
				}
			}()
			declare()
		})
	}
}

func TestASeasonEndsOnceIsKeptAndIsDropped(t *testing.T) {
	r := start(t, 2)
	ada, bo, cy := r.Join("Ada"), r.Join("Bo"), r.Join("Cy")
	r.nextSeason(ada)
	for points, p := range []*gametest.Player{ada, bo, cy} {
		r.score(p, r.points.Add, float64(points+1))
	}
	r.Run(time.Second)
	r.Rest()
	r.nextSeason(ada)
	r.score(ada, r.points.Add, 9)
	r.want(bo, "leaderboard_top", Top{Board: "points"}, "1.Ada=9")
	r.want(bo, "leaderboard_rank", Rank{Board: "points", SeasonsAgo: 1}, "2.Bo=2")
	// The crashes fall all over the season's end.
	for range 12 {
		r.Run(700 * time.Millisecond)
		r.Crash()
	}
	r.nextSeason(ada)
	r.Run(settleTime + 2*time.Second)
	if got := r.awarded(); !slices.Equal(got, []string{"1.Cy=3 2.Bo=2", "1.Ada=9"}) {
		t.Errorf("the seasons ended with %q", got)
	}
	// A new name must not bring a dropped season back.
	if err := cy.Call("name_set", map[string]string{"name": "Cyril"}, nil); err != nil {
		t.Fatal(err)
	}
	r.Run(2 * time.Second)
	if stored := r.stored(); strings.Contains(stored, "Cy") || !strings.Contains(stored, "Ada") {
		t.Errorf("with the first season dropped, the boards hold:\n%s", stored)
	}
	r.nextSeason(ada)
	r.Run(settleTime + 2*time.Second)
	if stored := r.stored(); strings.Contains(stored, "Ada") || len(r.awarded()) != 2 {
		t.Errorf("after a season without scores, the ends were %q, and the boards hold:\n%s", r.awarded(), stored)
	}
}

func TestWinnersSpanPagesAndAFailedEndIsTriedAgain(t *testing.T) {
	const players = 60
	r := start(t, MaxWinners)
	var all []*gametest.Player
	for number := range players {
		all = append(all, r.Join(fmt.Sprint("p", number)))
	}
	r.nextSeason(all[0])
	for number, p := range all {
		// Long names fill a page.
		p.Send(p.ID(), "name_set", map[string]string{"name": fmt.Sprint(strings.Repeat("語", 30), number)})
		r.score(p, r.points.Add, float64(number))
	}
	if page := r.read(all[0], "leaderboard_top", Top{Board: "points", Limit: MaxWinners}); page.Next == "" {
		t.Fatalf("one page holds all %d", len(page.Entries))
	}
	r.failing = true
	r.nextSeason(all[0])
	r.Until(func() bool { return len(r.Failures()) > 0 })
	r.failing = false
	r.Until(func() bool { return len(r.awarded()) > 0 })
	if got := r.awarded(); len(got) != 1 || len(strings.Fields(got[0])) != players || !strings.HasSuffix(got[0], "語0=0") {
		t.Errorf("the season ended with %q", got)
	}
}

func TestNamesFollowAndErasureClearsEverySeason(t *testing.T) {
	r := start(t, 0)
	ada, bo := r.Join("Ada"), r.Join("Bo")
	r.score(ada, r.laps.Best, 30)
	r.score(bo, r.laps.Best, 40)
	for range 2 {
		r.nextSeason(ada)
		r.score(ada, r.points.Add, 1)
	}
	if err := ada.Call("name_set", map[string]string{"name": "Lovelace"}, nil); err != nil {
		t.Fatal(err)
	}
	r.want(bo, "leaderboard_top", Top{Board: "points", SeasonsAgo: 1}, "1.Lovelace=1")
	r.want(bo, "leaderboard_top", Top{Board: "laps"}, "1.Lovelace=30 2.Bo=40")

	ada.EraseAccount()
	r.want(bo, "leaderboard_top", Top{Board: "laps"}, "1.Bo=40")
	if stored := r.stored(); strings.Contains(stored, "Lovelace") || strings.Contains(stored, "Ada") || !strings.Contains(stored, "Bo") {
		t.Errorf("the boards hold:\n%s", stored)
	}
	r.want(r.Join("Ada"), "leaderboard_rank", Rank{Board: "points"}, "")
}

func TestAScoreThatNoBoardCanHoldChangesNothing(t *testing.T) {
	g := game.New()
	board := Add(g, names.Add(g, names.Options{})).Board("points", Options{})
	game.OnRequest(g, "add", func(c *game.Context, points float64) (float64, error) {
		board.Add(c, points)
		total, _ := board.Score(c)
		return total, nil
	})
	ada := gametest.New(t, g, gametest.Options{}).Join("Ada")
	if err := ada.Call("add", math.MaxInt64, nil); gametest.Code(err) != "invalid" {
		t.Errorf("got %v", err)
	}
	var total float64
	if err := ada.Call("add", 1, &total); err != nil || total != 1 {
		t.Errorf("the score is %v: %v", total, err)
	}
}

func TestSeasonsHoldTheirStartAndNotTheirEnd(t *testing.T) {
	day := func(month time.Month, day int) time.Time { return time.Date(2028, month, day, 0, 0, 0, 0, time.UTC) }
	weekly := Every(7*24*time.Hour, day(3, 6))
	for _, test := range []struct {
		seasons    Seasons
		start, end time.Time
	}{
		{Monthly, day(2, 1), day(3, 1)}, {Monthly, day(12, 1), day(13, 1)},
		{weekly, day(3, 6), day(3, 13)}, {weekly, day(2, 21), day(2, 28)},
	} {
		for _, at := range []time.Time{test.start, test.end.Add(-time.Millisecond)} {
			if start, end := test.seasons(at); !start.Equal(test.start) || !end.Equal(test.end) {
				t.Errorf("%v is in the season from %v to %v", at, start, end)
			}
		}
	}
}
