// Package wildcard matches subjects and keys as NATS does, for the stand-ins that work without it.
package wildcard

import "strings"

// Matches reports whether a subject fits a pattern, in which "*" stands for one token and a final ">" for one or more.
func Matches(pattern, subject string) bool {
	for {
		wanted, restOfPattern, patternGoesOn := strings.Cut(pattern, ".")
		token, restOfSubject, subjectGoesOn := strings.Cut(subject, ".")
		switch {
		case wanted == ">":
			return true
		case wanted != "*" && wanted != token:
			return false
		case !patternGoesOn || !subjectGoesOn:
			return patternGoesOn == subjectGoesOn
		}
		pattern, subject = restOfPattern, restOfSubject
	}
}
