package untyped

import (
	"fmt"
	"strings"

	"github.com/areamesh/areamesh/internal/model/entity"
)

// RecordFor returns the declaration of a record that a script may use.
func RecordFor(rules *entity.Rules, name string) (*entity.Declaration, error) {
	d := rules.Records[name]
	if d == nil || strings.HasPrefix(name, entity.ReservedPrefix) {
		return nil, fmt.Errorf("no type declares a record %.64q", name)
	}
	return d, nil
}

// CheckNewRow refuses a value from a script that the record's Go type would misread.
func CheckNewRow(d *entity.Declaration, value []byte) error {
	if d.Fits == nil {
		return nil
	}
	if err := d.Fits(value); err != nil {
		return fmt.Errorf("a row of record %s: %w", d.Name, err)
	}
	return nil
}
