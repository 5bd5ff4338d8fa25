package script

import (
	"go.starlark.net/starlark"

	"github.com/areamesh/areamesh/pkg/game"
)

// cleanText is a script's game.CleanText.
var cleanText = starlark.NewBuiltin("clean_text", func(t *starlark.Thread, b *starlark.Builtin, args starlark.Tuple, named []starlark.Tuple) (starlark.Value, error) {
	var text string
	if err := starlark.UnpackPositionalArgs(b.Name(), args, named, 1, &text); err != nil {
		return nil, err
	}
	// It looks at each character, which costs far more than copying the text.
	if err := charge(t, int64(len(text))); err != nil {
		return nil, err
	}
	return starlark.String(game.CleanText(text)), nil
})
