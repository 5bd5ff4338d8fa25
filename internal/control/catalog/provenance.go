package catalog

import (
	"cmp"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/worldfile"
)

// maxEarlier bounds the replaced files that a world remembers. The oldest are forgotten.
const maxEarlier = 1024

// Source says how a file comes to be in force.
type Source int

// The sources of a world file.
const (
	// Applied is an operator's `world apply`.
	Applied Source = iota
	// Named is the file that a start was given, and BuiltIn the one that it fell back on.
	Named
	BuiltIn
)

// fingerprint is a file's digest under the world's first name, which a restore under another leaves as it is.
func (s StoredWorld) fingerprint(file *worldfile.World) uint64 {
	named := *file
	named.Name = cmp.Or(s.Header.GetFirstName(), file.Name)
	return Digest(&named)
}

// StartedWith reports whether a file is the last that a start put in force, or found in force.
func (s StoredWorld) StartedWith(file *worldfile.World) bool {
	return s.fingerprint(file) == s.Header.GetStartedWith()
}

// Replaced reports whether a file was in force before the present one.
func (s StoredWorld) Replaced(file *worldfile.World) bool {
	return slices.Contains(s.Header.GetEarlier(), s.fingerprint(file))
}

// HeaderFor returns the header under which a file follows this one, which may be none or the same.
func (s StoredWorld) HeaderFor(file *worldfile.World, from Source) *pb.WorldFile {
	header := &pb.WorldFile{}
	proto.Merge(header, s.Header)
	if s.World != nil && Digest(file) != s.Header.Digest {
		replaced := s.fingerprint(s.World)
		earlier := slices.DeleteFunc(header.Earlier, func(digest uint64) bool { return digest == replaced })
		header.Earlier = append(earlier[max(0, len(earlier)+1-maxEarlier):], replaced)
	}
	header.BuiltIn = from == BuiltIn
	if from != Applied {
		header.StartedWith = s.fingerprint(file)
	}
	return header
}

// HeaderRenamed returns the header under which the file stays in force when the world takes another name.
func (s StoredWorld) HeaderRenamed() *pb.WorldFile {
	header := proto.CloneOf(s.Header)
	header.FirstName = cmp.Or(header.FirstName, s.Name)
	return header
}
