package jsonvalue

import (
	"fmt"
	"strconv"
)

// maxShownKey bounds the characters of a key that an error repeats.
const maxShownKey = 48

// path is the way to a part of a value, such as items[2].count. It is empty for the whole value.
type path string

func (p path) field(key string) path {
	key = fmt.Sprintf("%.*s", maxShownKey, key)
	// A key may be a player's text, which must not disturb the sentence around it.
	if quoted := strconv.Quote(key); quoted != `"`+key+`"` {
		key = quoted
	}
	if p == "" || key == "" {
		return p + path(key)
	}
	return p + "." + path(key)
}

func (p path) index(i int) path { return p + "[" + path(strconv.Itoa(i)) + "]" }

// errorf returns a sentence whose subject is the part that the path leads to.
func (p path) errorf(format string, args ...any) error {
	if p == "" {
		p = "the value"
	}
	return fmt.Errorf("%s %s", p, fmt.Sprintf(format, args...))
}
