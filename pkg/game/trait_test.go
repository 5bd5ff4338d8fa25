package game

import (
	"errors"
	"testing"

	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/pkg/motion"
)

// emptyWorld is all that a hook needs which only reads and writes its own entity.
type emptyWorld struct{ entity.World }

func (emptyWorld) AttachedBytes() int { return 0 }

type score struct {
	Name          string
	Kills, Deaths int
}

// sheet is an entity with traits and rows of each sort.
type sheet struct {
	turn *entity.Turn
	self *entity.Entity

	count  *Trait[int]
	speed  *Trait[float64]
	awake  *Trait[bool]
	name   *Trait[string]
	home   *Trait[motion.Vec]
	goods  *Trait[map[string]int]
	stacks *Record[int]
	scores *Record[score]
}

func newSheet() *sheet {
	g := New()
	s := &sheet{
		turn: entity.NewTurn(emptyWorld{}), self: &entity.Entity{ID: 1, Type: "sheet"},
		count: NewTrait(g, "count", 1000), speed: NewTrait(g, "speed", 0.5), awake: NewTrait(g, "awake", false),
		name: NewTrait(g, "name", "ann"), home: NewTrait(g, "home", motion.Vec{}),
		goods:  NewTrait(g, "goods", map[string]int{"coin": 1, "iron": 2, "wood": 3}),
		stacks: NewRecord[int](g, "stacks"), scores: NewRecord[score](g, "scores"),
	}
	g.Type("sheet", s.count, s.speed, s.awake, s.name, s.home, s.goods, s.stacks, s.scores)
	g.rules().Adopt(s.self)
	_ = s.run(func(c *Context) {
		s.stacks.Set(c, "wood", 1000)
		s.scores.Set(c, "ann", score{Name: "Ann"})
	})
	return s
}

func (s *sheet) run(hook func(*Context)) error {
	_, err := s.turn.Run(s.self, "", func(t *entity.Turn) error {
		hook(contextOf(t))
		return nil
	})
	return err
}

// use is one hook. allocations is -1 where they pass through encoding/json, whose pools the race detector empties at random.
type use struct {
	name        string
	allocations float64
	hook        func(*Context)
}

func (s *sheet) uses() []use {
	otherName := map[string]string{"ann": "Annabel, the keeper of the northern gate", "Annabel, the keeper of the northern gate": "ann"}
	return []use{
		{"read/integer", 0, func(c *Context) { s.count.Get(c) }},
		{"read/string", 0, func(c *Context) { s.name.Get(c.Self()) }},
		{"read/struct", 0, func(c *Context) { s.home.Get(c) }},
		{"read/map", -1, func(c *Context) { s.goods.Get(c) }},
		{"read/row", 0, func(c *Context) { s.scores.Get(c, "ann") }},
		{"change/integer", 1, func(c *Context) { s.count.Set(c, s.count.Get(c)+1) }},
		{"change/float", 1, func(c *Context) { s.speed.Set(c, s.speed.Get(c)+0.25) }},
		{"change/boolean", 1, func(c *Context) { s.awake.Set(c, !s.awake.Get(c)) }},
		{"change/string", 1, func(c *Context) { s.name.Set(c, otherName[s.name.Get(c)]) }},
		{"change/struct", -1, func(c *Context) { s.home.Set(c, s.home.Get(c).Add(motion.Vec{X: 1})) }},
		{"change/map", -1, func(c *Context) {
			goods := s.goods.Get(c)
			goods["coin"]++
			s.goods.Set(c, goods)
		}},
		// The other allocation is the table's new node.
		{"change/integer-row", 2, func(c *Context) {
			held, _ := s.stacks.Get(c, "wood")
			s.stacks.Set(c, "wood", held+1)
		}},
		{"change/struct-row", -1, func(c *Context) {
			row, _ := s.scores.Get(c, "ann")
			row.Kills++
			s.scores.Set(c, "ann", row)
		}},
	}
}

func TestSimpleValuesAllocateLittle(t *testing.T) {
	s := newSheet()
	for _, u := range s.uses() {
		got := testing.AllocsPerRun(100, func() {
			if err := s.run(u.hook); err != nil {
				t.Fatal(err)
			}
		})
		if u.allocations >= 0 && got > u.allocations {
			t.Errorf("%s takes %v allocations; want %v", u.name, got, u.allocations)
		}
	}
}

func TestAFailedHookLeavesNoValueBehind(t *testing.T) {
	s := newSheet()
	self := viewOf(s.self)
	read := func() [5]any {
		stack, _ := s.stacks.Get(self, "wood")
		row, _ := s.scores.Get(self, "ann")
		return [5]any{s.count.Get(self), s.home.Get(self), s.goods.Get(self)["coin"], stack, row}
	}
	before := read()
	err := s.run(func(c *Context) {
		for _, u := range s.uses() {
			u.hook(c)
		}
		if read() == before {
			t.Error("the hook does not see its own changes")
		}
		c.Fail(errors.New("undo"))
	})
	if after := read(); err == nil || after != before {
		t.Errorf("after %v the values are %v; want %v", err, after, before)
	}

	// This is refused, so the stored bytes must not get its memo.
	s.self.Trait("count").Memo = nil
	err = s.run(func(c *Context) {
		c.turn().MarkUpgrade()
		s.count.Set(c, 1<<53+1)
	})
	if after := read(); err == nil || after != before {
		t.Errorf("after %v the values are %v; want %v", err, after, before)
	}
}

// BenchmarkValues times a whole hook that reads a value, or reads and changes it.
func BenchmarkValues(b *testing.B) {
	s := newSheet()
	for _, u := range s.uses() {
		b.Run(u.name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if err := s.run(u.hook); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
