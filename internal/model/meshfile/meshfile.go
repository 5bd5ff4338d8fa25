// Package meshfile reads the triangles of glTF, GLB and OBJ files, and nothing else of them.
// It counts before it allocates, so a small file cannot ask for much memory or time.
// The same file gives the same bits on every processor.
package meshfile

import (
	"bytes"
	"errors"
	"fmt"
	"path"
	"strings"
	"unicode"

	"github.com/areamesh/areamesh/pkg/motion"
)

// MaxTriangles bounds the triangles of one scene's level, and so of one file.
const MaxTriangles = 2_000_000

// Triangle is three corners.
type Triangle = motion.Triangle

// Open returns the bytes of a file that another one names.
type Open func(name string) ([]byte, error)

// Read returns the triangles of the named file in the world's axes, less those of decoration. Some may be degenerate.
// open is asked for that file, and for those that it names, which are in or below its folder.
// The error does not repeat the name.
func Read(name string, open Open) ([]Triangle, error) {
	extension := strings.ToLower(path.Ext(name))
	if extension != ".obj" && extension != ".gltf" && extension != ".glb" {
		return nil, errors.New("its name does not end in .glb, .gltf or .obj; export the level in one of those formats")
	}
	data, err := open(name)
	if err != nil {
		return nil, err
	}
	if err := CheckContent(data); err != nil {
		return nil, err
	}
	var triangles []Triangle
	if extension == ".obj" {
		triangles, err = readOBJ(data)
	} else {
		triangles, err = readGLTF(data, func(beside string) ([]byte, error) { return open(path.Join(path.Dir(name), beside)) })
	}
	if err != nil {
		return nil, err
	}
	// The files are right-handed, and the world is left-handed.
	for i := range triangles {
		for corner := range triangles[i] {
			triangles[i][corner].X = 0 - triangles[i][corner].X
		}
	}
	return triangles, nil
}

// CheckContent refuses what is found in place of a file that has not been saved or fetched.
func CheckContent(data []byte) error {
	if len(data) == 0 {
		return errors.New("it is empty")
	}
	if bytes.HasPrefix(data, []byte("version https://git-lfs.")) {
		return errors.New("it is only a Git LFS pointer; fetch the real file with git lfs pull")
	}
	return nil
}

// isDecoration looks for the word "nocol" anywhere in a name, since editors add to names, as in "Ivy_nocol.001_Mesh".
func isDecoration(name string) bool {
	for word := range strings.FieldsFuncSeq(name, func(c rune) bool { return !unicode.IsLetter(c) }) {
		if strings.EqualFold(word, "nocol") {
			return true
		}
	}
	return false
}

var errNoTriangles = errors.New("it holds no triangles")

func tooManyTriangles(count int64) error {
	return fmt.Errorf("it has at least %d triangles; the limit for a scene's level is %d", count, MaxTriangles)
}

// quote makes a file's own text short and safe for a one-line message.
func quote(text string) string { return fmt.Sprintf("%.64q", text) }
