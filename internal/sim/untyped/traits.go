package untyped

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/pkg/motion"
)

// IsNull reports whether a JSON value is null.
func IsNull(value []byte) bool { return string(value) == "null" }

// KindOf names a JSON value's kind as the manifest does.
func KindOf(value []byte) string {
	switch value[0] {
	case 't', 'f':
		return "bool"
	case '"':
		return "string"
	case '{', '[', 'n':
		return "structured"
	}
	return "float"
}

// TraitFor returns the declaration under which a file or a script may store a value.
func TraitFor(rules *entity.Rules, name string, value []byte) (*entity.Declaration, error) {
	d := rules.Traits[name]
	if d == nil || strings.HasPrefix(name, entity.ReservedPrefix) {
		return nil, fmt.Errorf("no type declares a trait %.64q", name)
	}
	return d, CheckKind(d, value)
}

// CheckKind refuses a value that Go hooks and clients could not read as the declared kind.
func CheckKind(d *entity.Declaration, value []byte) error {
	if err := entity.CheckValue(d.Name, value); err != nil {
		return err
	}
	fits := true
	switch d.Kind {
	case "bool", "string", "float":
		fits = KindOf(value) == d.Kind
	case "integer":
		// An id is an integer in Go and a string in JSON.
		digits := strings.TrimPrefix(strings.Trim(string(value), `"`), "-")
		fits = KindOf(value) == KindOf(d.Default) && digits != "" && strings.Trim(digits, "0123456789") == ""
	case "bytes":
		fits = json.Unmarshal(value, new([]byte)) == nil
	case "vector":
		var v motion.Vec
		fits = value[0] == '{' && json.Unmarshal(value, &v) == nil && v.Valid()
	}
	if !fits {
		return fmt.Errorf("trait %s is of kind %s, which %.64s is not", d.Name, d.Kind, value)
	}
	return nil
}

// CheckFirstValue refuses a value that an entity is to be spawned with. The type and the trait must be declared.
func CheckFirstValue(rules *entity.Rules, kind, trait string, value []byte) error {
	declared := rules.Traits[trait]
	if !declared.OnDemand {
		if err := rules.Types[kind].CheckHasTrait(trait); err != nil {
			return err
		}
	}
	return CheckNewValue(declared, value)
}

// CheckNewValue refuses a value from a file or a script that the trait's Go type or its clients would misread.
func CheckNewValue(d *entity.Declaration, value []byte) error {
	if d.Fits != nil {
		if err := d.Fits(value); err != nil {
			return fmt.Errorf("trait %s: %w", d.Name, err)
		}
	}
	return d.Check(value)
}

// CheckStored refuses an entity's trait if it was stored as another type or kind than it is declared with today.
func CheckStored(rules *entity.Rules, e *entity.Entity, name string) error {
	d, stored := rules.Traits[name], e.Trait(name)
	if d == nil || stored == nil || IsNull(stored.Value) {
		return nil
	}
	var err error
	if d.Fits != nil {
		err = d.Fits(stored.Value)
	} else {
		err = CheckKind(d, stored.Value)
	}
	if err != nil {
		return e.TraitMisfit(name, err)
	}
	return nil
}
