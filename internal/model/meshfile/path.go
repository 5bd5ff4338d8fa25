package meshfile

import (
	"errors"
	"path"
	"regexp"
	"strings"
)

var (
	absolutePath = regexp.MustCompile(`^(/|[A-Za-z]:)`)
	urlScheme    = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9+.-]+:`)
)

// LocalPath returns a path in one spelling for every system, if it stays in or below the folder that it starts from.
// Its error continues a sentence that begins with the path.
func LocalPath(written string) (string, error) {
	clean := path.Clean(strings.ReplaceAll(written, `\`, "/"))
	switch {
	case urlScheme.MatchString(written):
		return "", errors.New("is a URL")
	case absolutePath.MatchString(clean):
		return "", errors.New("is absolute")
	case clean == ".." || strings.HasPrefix(clean, "../"):
		return "", errors.New("leads outside the folder")
	case clean == "." || strings.ContainsAny(clean, "\x00\n"):
		return "", errors.New("is not a file's path")
	}
	return clean, nil
}
