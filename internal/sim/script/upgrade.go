package script

import (
	"fmt"
	"math"

	"go.starlark.net/starlark"

	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/sim/untyped"
)

// readVersion takes the number that a script with an on_upgrade hook gives its type's stored form.
func (s *script) readVersion(globals starlark.StringDict) error {
	hook := s.hooks["on_upgrade"]
	if hook == nil {
		return nil
	}
	number, isInt := globals["version"].(starlark.Int)
	version, fits := number.Uint64()
	if !isInt || !fits || version == 0 || version > math.MaxUint32 {
		return fmt.Errorf("%s: on_upgrade needs a global such as version = 1, which you raise for each upgrade", hook.Position())
	}
	s.version = uint32(version)
	return nil
}

// attachUpgrade runs on_upgrade after the game's own upgrade. An entity stores one version, so all must agree on it.
func (b binding) attachUpgrade(kind *entity.Type) error {
	if !b.defines("on_upgrade") {
		return nil
	}
	for _, s := range b.scripts {
		if s.version == 0 {
			continue
		}
		if kind.Version != 0 && kind.Version != s.version {
			return fmt.Errorf("%s: version is %d, but type %s has version %d in the game or in another script; make them the same",
				s.file, s.version, kind.Name, kind.Version)
		}
		kind.Version = s.version
	}
	own := kind.Upgrade
	kind.Upgrade = func(turn *entity.Turn, from uint32) error {
		if own != nil {
			if err := own(turn, from); err != nil {
				return err
			}
		}
		// It runs where scripting is off too, or the entity would count as upgraded without it.
		s := b.pick(turn)
		if s == nil || s.version == 0 || turn.Failure() != nil {
			return nil
		}
		_, err := s.call(turn, "on_upgrade", starlark.MakeUint(uint(from)))
		return err
	}
	return nil
}

func (c *call) stored() {
	var name string
	var otherwise starlark.Value = starlark.None
	if !c.unpack("trait", &name, "default?", &otherwise) {
		return
	}
	c.result = otherwise
	if stored := untyped.TurnOf(c.Context).Self().Trait(name); stored != nil {
		value, err := readValue(c.thread, stored.Value)
		if c.ok(err) {
			c.result = value
		}
	}
}

func (c *call) storedRows() {
	var name string
	if !c.unpack("record", &name) {
		return
	}
	rows := starlark.NewDict(0)
	c.result = rows
	record := untyped.TurnOf(c.Context).Self().Record(name)
	if record == nil {
		return
	}
	for row := range record.Rows.All() {
		value, err := readValue(c.thread, row.Value)
		if !c.ok(err) || !c.ok(rows.SetKey(starlark.String(row.Key), value)) {
			return
		}
	}
}

func (c *call) removeTrait() {
	var name label
	if c.unpack("trait", &name) {
		c.RemoveTrait(string(name))
	}
}

func (c *call) removeRecord() {
	var name label
	if c.unpack("record", &name) {
		c.RemoveRecord(string(name))
	}
}
