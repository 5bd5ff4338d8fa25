package shard

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/schemas"
)

// A resting entity's earliest timer is an alarm: a row in a page that starts no later than it is due. The further
// off an alarm is, the longer the span that its page covers. When a page's time comes, each of its rows wakes
// an entity or moves to a page of a shorter span. So a shard has few open pages, however many alarms it has.
//
// A page is a keyed entity of the shard, so an alarm is saved in the same journal as the entity's drop.
// A full page rests, and has an alarm of its own in the next page of its span.
const (
	// shortestSpanMs is the span of the nearest pages. Each longer kind covers spanGrowth times as much.
	shortestSpanMs = 1000
	spanGrowth     = 16
	// leadMs is how early a page's time comes, so that its entities are awake for their timers.
	leadMs      = 1000
	rowsPerPage = 256
	// pagesPerTick bounds the work of a tick.
	pagesPerTick = 4
	// retryMs is when an entity that could not be woken is tried again.
	retryMs = 5000
	// recheckMs is how long an entity rests on a timer that this build of the game does not handle.
	recheckMs = 3_600_000
)

// A page has the time at which it starts, and a row for each address with the time that is due.
var (
	startField  = entity.Field{Name: "start", Visibility: schemas.Visibility_VISIBILITY_SERVER}
	alarmsField = entity.Field{Name: "alarms", Visibility: schemas.Visibility_VISIBILITY_SERVER}
)

// alarms wakes resting entities for their timers.
type alarms struct {
	shard *Shard
	// pages lists those that are awake and have rows, by when they start.
	pages []page
	// open holds the pages that take more rows, by when they start. They do not rest.
	open map[int64]*tenant
}

type page struct {
	*tenant
	start int64
}

func isPage(t *tenant) bool { return t.Type == entity.AlarmsType }

func rowsOf(t *tenant) entity.Table {
	if record := t.Record(alarmsField.Name); record != nil {
		return record.Rows
	}
	return entity.Table{}
}

func startOf(t *tenant) int64 {
	if start := t.Trait(startField.Name); start != nil {
		return parseNumber(start.Value)
	}
	return 0
}

// parseNumber gives 0 for what it cannot read. As a time that is long past, so it rings rather than is lost.
func parseNumber(value []byte) int64 {
	number, _ := strconv.ParseInt(string(value), 10, 64)
	return number
}

func formatNumber(number int64) []byte { return strconv.AppendInt(nil, number, 10) }

// add takes a page that has become a resident.
func (al *alarms) add(t *tenant) {
	rows := rowsOf(t).Len()
	if rows == 0 {
		return
	}
	start := startOf(t)
	after := slices.IndexFunc(al.pages, func(p page) bool { return p.start > start })
	if after < 0 {
		after = len(al.pages)
	}
	al.pages = slices.Insert(al.pages, after, page{t, start})
	if rows < rowsPerPage && al.open[start] == nil {
		al.open[start] = t
	}
}

func (al *alarms) forget(t *tenant) {
	al.pages = slices.DeleteFunc(al.pages, func(p page) bool { return p.tenant == t })
}

func (al *alarms) isOpen(t *tenant) bool { return isPage(t) && al.open[startOf(t)] == t }

// close lets a page rest.
func (al *alarms) close(t *tenant) {
	if al.isOpen(t) {
		delete(al.open, startOf(t))
	}
	al.shard.resting.use(t)
}

// horizon is the time up to which pages have come due.
func (al *alarms) horizon() int64 { return al.shard.Clock.UnixMs() + leadMs }

func (al *alarms) isNear(due int64) bool { return due < al.horizon()+shortestSpanMs }

func (al *alarms) next() int64 {
	if len(al.pages) == 0 {
		return never
	}
	return al.pages[0].start - leadMs
}

// dueOf returns when a tenant must be awake again.
func (al *alarms) dueOf(t *tenant) int64 {
	if isPage(t) && rowsOf(t).Len() > 0 {
		return startOf(t)
	}
	due := int64(never)
	for _, timer := range t.Timers {
		due = min(due, timer.DueUnixMs)
	}
	if handled, found := t.NextTimer(); al.isNear(due) && (!found || handled != due) {
		due = al.horizon() + recheckMs
		if found {
			due = min(due, handled)
		}
	}
	// A ban may be all that is left of an erased account, which nobody else would wake.
	return min(due, banEnd(t), expiryOf(t))
}

// set makes sure that a tenant is woken for its timers. It reports false if the tenant must stay awake.
func (al *alarms) set(t *tenant) bool {
	due, alarm := al.dueOf(t), t.Keyed.AlarmUnixMs
	switch {
	case al.isNear(due):
		return false
	case due == never || alarm != 0 && alarm <= due:
		return true
	case !al.file(entity.FormatAddress(t.Address()), due):
		return false
	}
	al.shard.EditKeyed(&t.Resident, func(k *pb.Keyed) { k.AlarmUnixMs = due })
	return true
}

// file adds an alarm that is not near. It reports false if that needs a new page, and there is no id for one.
func (al *alarms) file(address string, due int64) bool {
	s := al.shard
	span := int64(shortestSpanMs)
	for span <= (due-al.horizon())/spanGrowth {
		span *= spanGrowth
	}
	start := due - due%span
	t := al.open[start]
	isNew := t == nil
	if isNew {
		id := s.NewID()
		if id == 0 {
			return false
		}
		t = tenantOf(s.AddEmpty(id, s.newAddress(entity.AlarmsType, id)))
		t.SetTrait(startField, formatNumber(start))
	}
	if earlier := t.Record(alarmsField.Name).Row(address); earlier != nil {
		due = min(due, parseNumber(earlier))
	}
	al.setRow(t, address, formatNumber(due))
	if isNew {
		al.add(t)
	} else if rowsOf(t).Len() >= rowsPerPage {
		al.close(t)
	}
	return true
}

// newAddress returns an unused address that belongs to this shard, as that of any of its entities must.
func (s *Shard) newAddress(kind string, id uint64) *pb.Address {
	for try := 0; ; try++ {
		address := &pb.Address{Type: kind, Key: fmt.Sprintf("%d-%d", id, try)}
		if s.holds(address) {
			return address
		}
	}
}

func (al *alarms) setRow(t *tenant, address string, due []byte) {
	t.SetRow(alarmsField, address, due)
	al.shard.Journal.MarkUnsaved(&t.Resident, entity.ChangedDurable)
}

// ring is for each tick.
func (al *alarms) ring() {
	for _, p := range slices.Clone(al.pages[:min(len(al.pages), pagesPerTick)]) {
		if p.start > al.horizon() {
			return
		}
		al.close(p.tenant)
		al.workOff(p.tenant)
		if rowsOf(p.tenant).Len() == 0 {
			al.forget(p.tenant)
		}
	}
}

// workOff wakes the page before this one only once the entities are dealt with. So a million alarms for one moment are read a page at a time.
func (al *alarms) workOff(t *tenant) {
	waiting := false
	for _, ofPages := range []bool{false, true} {
		for row := range rowsOf(t).All() {
			if strings.HasPrefix(row.Key, entity.AlarmsType) != ofPages {
				continue
			}
			al.shard.Pace.Item()
			if al.ringOne(row.Key, parseNumber(row.Value)) {
				al.setRow(t, row.Key, nil)
			} else {
				waiting = true
			}
		}
		if waiting {
			return
		}
	}
}

// ringOne reports whether an alarm's row is no longer needed.
func (al *alarms) ringOne(address string, due int64) bool {
	s := al.shard
	if !al.isNear(due) {
		return al.file(address, due)
	}
	if t := s.awake[address]; t != nil {
		s.EditKeyed(&t.Resident, func(k *pb.Keyed) { k.AlarmUnixMs = 0 })
		s.resting.use(t)
		return true
	}
	if s.waking.failed[address] {
		return al.file(address, al.horizon()+retryMs)
	}
	kind, key, _ := strings.Cut(address, "/")
	s.waking.begin(&pb.Address{Type: kind, Key: key})
	return false
}
