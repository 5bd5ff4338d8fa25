package worldfile

import (
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

const maxCoordinate = 1_000_000 // metres

var (
	namePattern     = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_-]{0,47}$`)
	gameNamePattern = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9_.-]{0,47}$`)
	plainKey        = regexp.MustCompile(`^[A-Za-z0-9_$<-]{1,64}$`)
	leadingZero     = regexp.MustCompile(`^[-+]?0[0-9_]+$`)
)

// value is a place in the file. Its readers store a valid value and return
// true, or report the mistake and return false. For an absent key they leave
// the default in place and return true.
type value struct {
	report *report
	node   *yaml.Node // nil when absent; never an alias
	path   string
	key    string
	line   int // the key's; the parent's when absent
}

func (v value) given() bool { return v.node != nil }

// fail reports a mistake at this place. It returns false, so that a reader can return its result.
func (v value) fail(format string, args ...any) bool {
	v.report.add(v.line, v.path, format, args...)
	return false
}

// require reports an absent key as a mistake, with a hint at what to write.
func (v value) require(hint string) bool {
	return v.given() || v.fail("missing; %s", hint)
}

func (v value) child(key string, line int, n *yaml.Node) value {
	path := key
	if !plainKey.MatchString(key) {
		path = quote(key)
	}
	if v.path != "" {
		path = v.path + "." + path
	}
	return value{report: v.report, node: resolve(n), path: path, key: key, line: line}
}

func resolve(n *yaml.Node) *yaml.Node {
	if n != nil && n.Kind == yaml.AliasNode {
		return n.Alias
	}
	return n
}

// mismatch is fail for a value of the wrong kind.
func (v value) mismatch(want string) bool {
	var found string
	switch tag := v.node.ShortTag(); {
	case v.node.Kind == yaml.MappingNode:
		found = "a mapping"
	case v.node.Kind == yaml.SequenceNode:
		found = fmt.Sprintf("a list of %d", countItems(v.node))
	case tag == "!!null":
		found = "no value"
	case tag == "!!str":
		found = "the text " + quote(v.node.Value)
	case v.node.Style&yaml.TaggedStyle != 0:
		found = "a value tagged " + quote(tag)
	default:
		found = fmt.Sprintf("%.64s", v.node.Value)
	}
	return v.fail("expected %s, found %s", want, found)
}

func (v value) isScalar(tags ...string) bool {
	return v.node.Kind == yaml.ScalarNode && slices.Contains(tags, v.node.ShortTag())
}

// entries returns a mapping's values. Its own keys win over merged ones, and
// earlier merges over later ones.
func (v value) entries() (entries []value, ok bool) {
	if !v.given() {
		return nil, true
	}
	if v.node.Kind != yaml.MappingNode {
		return nil, v.mismatch("a mapping of keys to values")
	}
	taken := map[string]bool{}
	var collect func(mapping *yaml.Node)
	collect = func(mapping *yaml.Node) {
		if !v.report.allowance.spend(mapping.Line, v.costOfReading(mapping)) {
			return
		}
		var merge value
		firstLine := map[string]int{}
		for pair := range slices.Chunk(mapping.Content, 2) {
			key := resolve(pair[0])
			e := v.child(key.Value, pair[0].Line, pair[1])
			switch {
			case key.Kind != yaml.ScalarNode:
				v.report.add(e.line, v.path, "a key must be text, not a list or a mapping")
				continue
			case firstLine[e.key] != 0:
				e.fail("duplicate key; it is already on line %d", firstLine[e.key])
				continue
			case key.ShortTag() == "!!merge":
				merge = e
			case !taken[e.key]:
				taken[e.key] = true
				entries = append(entries, e)
			}
			firstLine[e.key] = e.line
		}
		for _, source := range merge.mergeSources() {
			collect(source)
		}
	}
	collect(v.node)
	return entries, !v.report.allowance.isSpent()
}

// costOfReading returns what a mapping's entries or a list's items take of the allowance.
func (v value) costOfReading(n *yaml.Node) int {
	// Each has a copy of the path.
	cost := countItems(n) * (1 + len(v.path)/textBytesPerValue)
	for _, child := range n.Content {
		if child := resolve(child); child.Tag != "!!str" {
			cost += len(child.Value) / numberBytesPerValue
		} else {
			cost += len(child.Value) / textBytesPerValue
		}
	}
	return cost
}

func (v value) mergeSources() (sources []*yaml.Node) {
	if !v.given() {
		return nil
	}
	items := []value{v}
	if v.node.Kind == yaml.SequenceNode {
		items, _ = v.list(MaxFileBytes)
	}
	for _, item := range items {
		v.node = item.node
		if v.node.Kind == yaml.MappingNode {
			sources = append(sources, v.node)
		} else {
			v.mismatch("a mapping to merge")
		}
	}
	return sources
}

// hasKey reports whether the value is a mapping with one of the keys.
func (v value) hasKey(keys ...string) bool {
	v.report = &report{allowance: v.report.allowance} // whoever reads the value reports its mistakes
	entries, _ := v.entries()
	return slices.ContainsFunc(entries, func(e value) bool { return slices.Contains(keys, e.key) })
}

// named returns the entries of a mapping whose keys are names.
func (v value) named(limit int) ([]value, bool) {
	entries, ok := v.entries()
	if len(entries) > limit {
		return nil, v.fail("has %d entries; the limit is %d", len(entries), limit)
	}
	for _, e := range entries {
		e.checkName(e.key)
	}
	return entries, ok
}

func (v value) list(limit int) ([]value, bool) {
	if !v.given() {
		return nil, true
	}
	if !v.isList(limit) || !v.report.allowance.spend(v.line, v.costOfReading(v.node)) {
		return nil, false
	}
	items := make([]value, countItems(v.node))
	for i, n := range eachItem(v.node) {
		items[i] = v.item(i, n)
	}
	return items, true
}

// isList reports a value that is no list, or too long a one, as a mistake.
func (v value) isList(limit int) bool {
	if v.node.Kind != yaml.SequenceNode {
		return v.mismatch("a list")
	}
	count := countItems(v.node)
	return count <= limit || v.fail("has %d entries; the limit is %d", count, limit)
}

// item returns the value of a node that eachItem has yielded.
func (v value) item(index int, n *yaml.Node) value {
	kept := *n
	return value{report: v.report, node: resolve(&kept), path: v.path + "." + strconv.Itoa(index), line: n.Line}
}

// object is a mapping with fixed keys: those that its reader asks for.
type object struct {
	value
	fields []value
	known  map[string]bool
}

func (v value) object() (*object, bool) {
	fields, ok := v.entries()
	return &object{value: v, fields: fields, known: map[string]bool{}}, ok
}

func (o *object) get(key string) value {
	o.known[key] = true
	for _, f := range o.fields {
		if f.key == key {
			return f
		}
	}
	return o.child(key, o.line, nil)
}

// rejectUnknown reports each key that get was not asked for.
func (o *object) rejectUnknown() {
	for _, f := range o.fields {
		if !o.known[f.key] {
			f.fail("unknown key; %s", f.suggest(f.key, func() []string { return slices.Sorted(maps.Keys(o.known)) }))
		}
	}
}

func (v value) text(dst *string, longest int) bool {
	switch {
	case !v.given():
		return true
	case v.isScalar("!!int", "!!float", "!!bool"):
		return v.mismatch("text (put it in quotes)")
	case !v.isScalar("!!str", "!!timestamp"):
		return v.mismatch("text")
	case utf8.RuneCountInString(v.node.Value) > longest:
		return v.fail("is longer than the limit of %d characters", longest)
	}
	*dst = v.node.Value
	return true
}

func (v value) name(dst *string) bool {
	return !v.given() || v.text(dst, MaxFileBytes) && v.checkName(*dst)
}

// checkName admits only what is safe in a NATS subject and a bucket's name.
func (v value) checkName(name string) bool {
	return namePattern.MatchString(name) ||
		v.fail("%s is not a valid name; use 1 to 48 of A-Z, a-z, 0-9, _ and -, starting with a letter or digit", quote(name))
}

func (v value) gameName(dst *string) bool { return v.text(dst, MaxFileBytes) && v.checkGameName(*dst) }

// checkGameName admits what package game does for a type, a trait or a message.
func (v value) checkGameName(name string) bool {
	return gameNamePattern.MatchString(name) ||
		v.fail("%s is not a valid name; use 1 to 48 of A-Z, a-z, 0-9, _, . and -, starting with a letter", quote(name))
}

func (v value) choice(dst *string, choices ...string) bool {
	if !v.given() {
		return true
	}
	return v.text(dst, MaxFileBytes) &&
		(slices.Contains(choices, *dst) || v.fail("unknown value %s; %s", quote(*dst), suggest(*dst, choices)))
}

func (v value) boolean(dst *bool) bool {
	if !v.given() {
		return true
	}
	// Decode also takes yes, no, on and off, which YAML 1.1 tools write.
	if v.isScalar("!!bool") || v.isScalar("!!str") && v.node.Style == 0 {
		if v.node.Decode(dst) == nil {
			return true
		}
	}
	return v.mismatch("true or false")
}

func (v value) number(dst *float64, lo, hi int) bool {
	return v.numeric(dst, lo, hi, false)
}

func (v value) integer(dst *int, lo, hi int) bool {
	f := float64(*dst)
	ok := v.numeric(&f, lo, hi, true)
	*dst = int(f)
	return ok
}

func (v value) numeric(dst *float64, lo, hi int, whole bool) bool {
	if !v.given() {
		return true
	}
	var f float64
	valid := v.isScalar("!!int", "!!float") && v.node.Decode(&f) == nil
	if valid && leadingZero.MatchString(v.node.Value) {
		return v.failOctal()
	}
	if valid && float64(lo) <= f && f <= float64(hi) && (!whole || f == math.Trunc(f)) {
		*dst = f
		if f == 0 {
			*dst = 0 // -0 would give the same world a second stored form
		}
		return true
	}
	if whole {
		return v.mismatch(fmt.Sprintf("a whole number from %d to %d", lo, hi))
	}
	return v.mismatch(fmt.Sprintf("a number from %d to %d", lo, hi))
}

func (v value) failOctal() bool {
	return v.fail("%.64s is octal to some YAML tools and decimal to others; remove the leading zero", v.node.Value)
}

func (v value) positive(dst *float64, hi int) bool {
	return !v.given() || v.number(dst, 0, hi) && (*dst > 0 || v.fail("must be greater than 0"))
}

func (v value) point(dst *Point) bool {
	return v.numbers(dst[:], "a point [x, y, z]", -maxCoordinate, maxCoordinate)
}

// numbers reads a list as long as dst.
func (v value) numbers(dst []float64, want string, lo, hi int) bool {
	if !v.given() {
		return true
	}
	if v.node.Kind != yaml.SequenceNode || countItems(v.node) != len(dst) {
		return v.mismatch(want)
	}
	items, ok := v.list(len(dst))
	for i, item := range items {
		ok = item.number(&dst[i], lo, hi) && ok
	}
	return ok
}
