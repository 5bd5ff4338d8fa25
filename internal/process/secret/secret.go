// Package secret reads secrets from settings and files, and refuses weak ones.
// Its errors name the setting and never the secret.
package secret

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	// MinLength is the fewest bytes that a secret may have.
	MinLength = 16

	minDistinct  = 6
	maxFileBytes = 64 << 10
	advice       = "generate one with `areamesh secrets`"
)

// ErrEmptyFile is the error of a file that holds no secret.
var ErrEmptyFile = errors.New("the file is empty")

// Words that mark a value copied from an example. Each is too long to turn up in a random one.
var placeholders = []string{
	"changeme", "changethis", "replaceme", "replacethis", "placeholder", "password", "example", "default",
	"yoursecret", "mysecret", "topsecret", "supersecret", "secretkey", "bitsecret", "stringsecret", "secretsecret",
	"0123456789", "1234567890", "abcdefghij", "qwertyuiop",
}

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// Read returns the secret given as value (the setting variable) or in file (the setting variable_FILE).
// It returns "" if neither is set.
func Read(variable, value, file string) (string, error) {
	secrets, err := ReadAll(variable, value, file)
	switch {
	case err != nil || len(secrets) == 0:
		return "", err
	case len(secrets) > 1:
		return "", fmt.Errorf("%s_FILE: the file has %d lines, and must hold one secret", variable, len(secrets))
	}
	return secrets[0], nil
}

// ReadAll is Read for a file that may hold several secrets, one a line.
func ReadAll(variable, value, file string) ([]string, error) {
	switch {
	case value != "" && file != "":
		return nil, fmt.Errorf("set %s or %[1]s_FILE, not both", variable)
	case file != "":
		secrets, err := readFile(file)
		if err != nil {
			return nil, fmt.Errorf("%s_FILE: %w", variable, err)
		}
		return secrets, nil
	case value == "":
		return nil, nil
	}
	value = trim(value)
	if err := check(value); err != nil {
		return nil, fmt.Errorf("%s: %w", variable, err)
	}
	return []string{value}, nil
}

func readFile(path string) ([]string, error) {
	text, err := readBounded(path)
	if err != nil {
		return nil, err
	}
	var secrets []string
	for i, line := range strings.Split(lineEnds.Replace(text), "\n") {
		line = trim(line)
		if line == "" {
			continue
		}
		if err := check(line); err != nil {
			return nil, fmt.Errorf("line %d: %w", i+1, err)
		}
		secrets = append(secrets, line)
	}
	if len(secrets) == 0 {
		return nil, fmt.Errorf("%w: %s", ErrEmptyFile, advice)
	}
	return secrets, nil
}

func readBounded(path string) (string, error) {
	file, err := os.Open(path) //nolint:gosec // The operator names the file.
	if err != nil {
		return "", withoutPath(err)
	}
	defer file.Close()
	text := transform.NewReader(file, unicode.BOMOverride(transform.Nop))
	data, err := io.ReadAll(io.LimitReader(text, maxFileBytes+1))
	switch {
	case err != nil:
		return "", withoutPath(err)
	case len(data) > maxFileBytes:
		return "", fmt.Errorf("the file is larger than %d bytes", maxFileBytes)
	case strings.ContainsRune(string(data), 0):
		return "", errors.New("the file is not UTF-8 text")
	}
	return string(data), nil
}

// withoutPath drops the path, which is the secret itself if the two settings were mixed up.
func withoutPath(err error) error {
	var failed *fs.PathError
	if errors.As(err, &failed) {
		err = failed.Err
	}
	return fmt.Errorf("cannot read the file: %w", err)
}

func trim(s string) string { return strings.TrimSpace(strings.TrimPrefix(s, "\ufeff")) }

func check(secret string) error {
	if len(secret) < MinLength {
		return fmt.Errorf("the secret is shorter than %d characters: %s", MinLength, advice)
	}
	distinct := map[rune]bool{}
	for _, r := range secret {
		distinct[r] = true
	}
	plain := strings.NewReplacer("-", "", "_", "", " ", "", ".", "").Replace(strings.ToLower(secret))
	known := slices.ContainsFunc(placeholders, func(word string) bool { return strings.Contains(plain, word) })
	if known || len(distinct) < minDistinct {
		return fmt.Errorf("the secret is a placeholder or easy to guess: %s", advice)
	}
	return nil
}
