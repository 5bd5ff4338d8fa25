package area

import "github.com/areamesh/areamesh/pkg/motion"

const (
	// searchWorkPerSecond is what an area's searches for paths may do. Each tick has an equal part of it.
	// A unit takes about 100 ns, so this is about an eighth of the time.
	searchWorkPerSecond = 1_250_000
	// The line has one part in lineShare of that to itself, whatever hooks spend by WalkTo.
	lineShare = 4
	// leastSearchWork is what it costs to ask, and to store the route.
	leastSearchWork = 10
)

// SearchCounts says what an area's searches for paths have done.
type SearchCounts struct {
	Made, Work int
	// PutOff counts the times that a resident joined the line.
	PutOff int
}

// searches keeps the searches for paths within a budget. Work is counted and not timed, so a replay puts off the same.
//
// A search is never cut short, so it may overspend, and later ticks pay for that. While the budget is spent, residents
// wait in a line: those whose route wants a search, and those who are due to think and are likely to make one then.
type searches struct {
	area *Area
	// all is charged for every search, and reserve for those of the line.
	all, reserve allowance
	line         []*resident
	// frontLead is how much more work the front of the line has had than its back.
	frontLead int
	// searchingThinkers holds the types whose think hooks have called WalkTo.
	searchingThinkers map[string]bool
	// work counts all that was ever done.
	work int
}

// searchTurn is a resident's part in searches.
type searchTurn struct {
	// inLine says that it is in searches.line, and thinkIsOwed that it is to think when its turn comes.
	inLine, thinkIsOwed bool
}

// allowance is work that is granted tick by tick, and may be overspent.
type allowance struct{ perTick, spent int }

// renew forgets a tick's worth of what was spent, and any debt beyond a second's.
func (al *allowance) renew(perSecond, tickRate int) {
	al.perTick = perSecond / tickRate
	al.spent = max(0, min(al.spent, perSecond)-al.perTick)
}

func (al *allowance) isSpent() bool { return al.spent >= al.perTick }

func (s *searches) beginTick() {
	s.all.renew(searchWorkPerSecond, s.area.Scene.TickRate)
	s.reserve.renew(searchWorkPerSecond/lineShare, s.area.Scene.TickRate)
}

// run searches at once, whatever is left of the budget.
func (s *searches) run(g *motion.Geometry, from, to motion.Vec) (path []motion.Vec, complete bool) {
	path, complete, work := g.Search(from, to)
	work += leastSearchWork
	s.work += work
	s.all.spent += work
	s.area.effects.Searches.Made++
	s.area.effects.Searches.Work += work
	return path, complete
}

// ask has a walker's route planned: at once if the budget allows, or else in its turn.
func (s *searches) ask(r *resident) {
	if s.all.isSpent() {
		s.join(r)
		return
	}
	s.area.actors.plan(r)
}

// think runs a resident's think hook, unless that is likely to make a search for which there is no budget.
func (s *searches) think(r *resident) {
	if s.all.isSpent() && s.searchingThinkers[r.Type] {
		r.thinkIsOwed = true
		s.join(r)
		return
	}
	s.thinkNow(r)
}

func (s *searches) thinkNow(r *resident) {
	before := s.work
	r.thinkIsOwed = false
	_ = s.area.core.Hooks.Run(&r.Resident, "think", "", r.Kind.Think)
	if s.work != before {
		s.searchingThinkers[r.Type] = true
	}
}

func (s *searches) join(r *resident) {
	if !r.inLine {
		r.inLine = true
		s.line = append(s.line, r)
		s.area.effects.Searches.PutOff++
	}
}

// serveLine shares the budget equally between the two ends of the line. Serving the front means that nobody
// starves. Serving the back means that a newcomer's short search does not wait for a thousand long ones.
func (s *searches) serveLine() {
	if len(s.line) == 0 {
		s.frontLead = 0
		return
	}
	scripts := &s.area.core.Budget
	scripts.BeginPart()
	for len(s.line) > 0 && (!s.all.isSpent() || !s.reserve.isSpent()) {
		place := 0
		if s.frontLead > 0 {
			place = len(s.line) - 1
		}
		r := s.line[place]
		if r.thinkIsOwed && scripts.PutsOff(&r.Resident) {
			return
		}
		s.line[place] = nil
		if place == 0 {
			s.line = s.line[1:]
			s.frontLead += s.serve(r)
		} else {
			s.line = s.line[:place]
			s.frontLead -= s.serve(r)
		}
	}
}

// serve gives a resident its turn, and returns the work that it took. One that is migrating asks again afterwards.
func (s *searches) serve(r *resident) (work int) {
	a := s.area
	a.Pace.Item()
	before := s.work
	r.inLine = false
	mayAct := func() bool { return !r.Gone && !r.Frozen && a.settings.AI }
	// The rules may have changed while it waited.
	if r.thinkIsOwed && r.Kind.Think != nil && mayAct() {
		s.thinkNow(r)
	}
	r.thinkIsOwed = false
	if r.Route.GetWantsSearch() && mayAct() {
		a.actors.plan(r)
	}
	s.reserve.spent += s.work - before
	return s.work - before
}
