package worldfile

const (
	maxTypes    = 1024
	maxTraits   = 256
	maxRecords  = 256
	maxIndexes  = 256
	maxOutboxes = 256
	maxPatrol   = 256

	maxSize    = 200    // metres
	maxReach   = 1000   // metres
	maxSpeed   = 100    // metres a second
	maxSeconds = 604800 // a week

	defaultSpeed       = 2
	defaultChaseRange  = 10
	defaultAttackRange = 2
)

func readTypes(v value) map[string]*Type { return readDeclared(v, maxTypes, readType) }

// readDeclared reads a mapping whose keys are names that game code uses too. An empty one gives nil.
func readDeclared[T any](v value, limit int, read func(value) T) map[string]T {
	entries, _ := v.entries()
	if len(entries) > limit {
		v.fail("has %d entries; the limit is %d", len(entries), limit)
		return nil
	}
	if len(entries) == 0 || !v.report.allowance.spend(v.line, valuesPerDeclaration*len(entries)) {
		return nil
	}
	all := map[string]T{}
	for _, e := range entries {
		e.checkGameName(e.key)
		all[e.key] = read(e)
	}
	return all
}

func readType(v value) *Type {
	o, ok := v.object()
	if !ok {
		return nil
	}
	t := &Type{
		Size: readSize(o.get("size")), Trigger: readSize(o.get("trigger")),
		Traits:  readDeclared(o.get("traits"), maxTraits, readTrait),
		Records: readDeclared(o.get("records"), maxRecords, readRecord),
		AI:      readAI(o.get("ai")), Script: readScript(o.get("script")),
	}
	o.get("keyed").boolean(&t.Keyed)
	o.get("solid").boolean(&t.Solid)
	for _, key := range []string{"size", "solid", "trigger", "ai"} {
		if part := o.get(key); t.Keyed && part.given() {
			part.fail("a keyed type's entities are in no room; remove either %s or keyed", key)
		}
	}
	o.rejectUnknown()
	return t
}

func readSize(v value) *Point {
	if !v.given() {
		return nil
	}
	size := new(Point)
	if v.numbers(size[:], "a size [x, y, z]", 0, maxSize) && min(size[0], size[1], size[2]) == 0 {
		v.fail("must be greater than 0 on each axis")
	}
	return size
}

func readTrait(v value) *Trait {
	t := &Trait{Options: defaultOptions}
	if !v.hasKey("default", "visibility", "priority", "volatile", "batched") {
		t.Default = v.data()
		return t
	}
	o, _ := v.object()
	if first := o.get("default"); first.require("give the trait's first value; if this whole mapping is that value, put it under default") {
		t.Default = first.data()
	}
	t.Options = readOptions(o)
	o.rejectUnknown()
	return t
}

func readRecord(v value) *Options {
	o, _ := v.object()
	options := readOptions(o)
	o.rejectUnknown()
	return &options
}

var defaultOptions = Options{Visibility: "everyone", Priority: "normal"}

func readOptions(o *object) Options {
	options := defaultOptions
	o.get("visibility").choice(&options.Visibility, "everyone", "owner", "server")
	o.get("priority").choice(&options.Priority, "low", "normal", "high")
	o.get("volatile").boolean(&options.Volatile)
	o.get("batched").boolean(&options.Batched)
	return options
}

func readIndex(v value) *Index {
	o, _ := v.object()
	index := &Index{}
	o.get("descending").boolean(&index.Descending)
	o.rejectUnknown()
	return index
}

func readOutboxes(v value) (names []string) {
	items, _ := v.list(maxOutboxes)
	for _, item := range items {
		var name string
		item.gameName(&name)
		names = append(names, name)
	}
	return names
}

func readAI(v value) *AI {
	o, ok := v.object()
	if !ok || !v.given() {
		return nil
	}
	ai := &AI{Speed: defaultSpeed}
	o.get("speed").positive(&ai.Speed, maxSpeed)
	o.get("wander").number(&ai.Wander, 0, maxReach)
	patrol := o.get("patrol")
	stops, _ := patrol.list(maxPatrol)
	for _, stop := range stops {
		var p Point
		stop.point(&p)
		ai.Patrol = append(ai.Patrol, p)
	}
	if ai.Wander > 0 && len(stops) > 0 {
		patrol.fail("an entity cannot both wander and patrol; remove one of them")
	}
	ai.Chase = readChase(o.get("chase"), ai.Speed)
	ai.Attack = readAttack(o.get("attack"))
	o.rejectUnknown()
	return ai
}

func readChase(v value, speed float64) *Chase {
	o, ok := v.object()
	if !ok || !v.given() {
		return nil
	}
	c := &Chase{Range: defaultChaseRange, Speed: speed}
	rangeValid := o.get("range").positive(&c.Range, maxReach)
	o.get("speed").positive(&c.Speed, maxSpeed)
	c.GiveUp = min(2*c.Range, maxReach)
	if giveUp := o.get("give_up"); giveUp.positive(&c.GiveUp, maxReach) && rangeValid && c.GiveUp < c.Range {
		giveUp.fail("must be at least range (%v), or a chase would end as it begins", c.Range)
	}
	o.rejectUnknown()
	return c
}

func readAttack(v value) *Attack {
	o, ok := v.object()
	if !ok || !v.given() {
		return nil
	}
	a := &Attack{Range: defaultAttackRange, Every: 1}
	o.get("range").positive(&a.Range, maxReach)
	o.get("every").positive(&a.Every, maxSeconds)
	if message := o.get("message"); message.require("name the message that the target is sent") {
		message.gameName(&a.Message)
	}
	a.Data = o.get("data").data()
	o.rejectUnknown()
	return a
}
