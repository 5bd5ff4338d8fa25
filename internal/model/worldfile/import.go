package worldfile

import "io/fs"

func importLevels(r *report, _ *World, _ fs.FS) {
	for _, p := range r.imports {
		p.failWithoutFolder()
	}
}
