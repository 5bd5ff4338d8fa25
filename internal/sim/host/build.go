package host

import (
	"fmt"

	"github.com/cespare/xxhash/v2"
	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/control/impact"
	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/geo"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/model/scenery"
	"github.com/areamesh/areamesh/internal/model/worldfile"
	"github.com/areamesh/areamesh/internal/sim/area"
	"github.com/areamesh/areamesh/internal/sim/content"
	"github.com/areamesh/areamesh/schemas"
)

// maxManifestBytes keeps a manifest within a NATS message and a client's backlog.
const maxManifestBytes = 512 << 10

// Build is a world file together with the rules that it and a game make. Hosts that never run at the same moment may share one.
type Build struct {
	File  *worldfile.World
	Rules *entity.Rules
	// Levels is for a [Manual] host. Any other reads its levels from the store.
	Levels scenery.Levels

	// rulesFile is where Rules come from. That is an earlier file while File does not fit the game.
	rulesFile *worldfile.World
	// manifest is the encoded list of types and traits that clients are sent.
	manifest       []byte
	manifestDigest uint64
	// settings caches Setting, since geometry takes time to make.
	settings map[string]area.Setting
}

// Compile adds a world file's types and scripts to a game.
func Compile(game *entity.Rules, file *worldfile.World) (*Build, error) {
	rules, err := content.Rules(game, file)
	if err != nil {
		return nil, err
	}
	manifest, err := proto.MarshalOptions{Deterministic: true}.Marshal(rules.Manifest())
	if err != nil {
		return nil, err
	}
	if len(manifest) > maxManifestBytes {
		return nil, fmt.Errorf("the list of types and traits for clients takes %d bytes; the limit is %d", len(manifest), maxManifestBytes)
	}
	return &Build{File: file, Rules: rules, rulesFile: file, manifest: manifest, manifestDigest: xxhash.Sum64(manifest)}, nil
}

// Try refuses a world file that a game cannot run, and otherwise describes the types that the two declare.
func Try(game *entity.Rules, file *worldfile.World) (*schemas.GameTypes, error) {
	build, err := Compile(game, file)
	if err == nil {
		err = content.CheckValues(build.Rules, file)
	}
	if err != nil {
		return nil, refusal.New(refusal.Invalid, "%v", err)
	}
	return impact.Types(build.Rules), nil
}

// Setting returns what a scene's areas share but for its level, or the zero value if the file has no such scene.
func (b *Build) Setting(name string) area.Setting {
	scene := area.SceneOf(b.File, name)
	if scene == nil || b.settings[name].Scene != nil {
		return b.settings[name]
	}
	if b.settings == nil {
		b.settings = map[string]area.Setting{}
	}
	b.settings[name] = area.Setting{
		Scene: scene, Rules: b.Rules, Geometry: geo.Geometry(scene.Geometry()), SceneFile: b.File, RulesFile: b.rulesFile,
	}
	return b.settings[name]
}

// withScenesOf returns a build that has the same rules, and another file's scenes.
func (b *Build) withScenesOf(file *worldfile.World) *Build {
	return &Build{File: file, Rules: b.Rules, rulesFile: b.rulesFile, manifest: b.manifest, manifestDigest: b.manifestDigest}
}
