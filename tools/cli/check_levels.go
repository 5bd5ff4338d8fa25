package cli

import (
	"bytes"
	"encoding/json"
	"fmt"
	"image/png"
	"io"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/areamesh/areamesh/internal/model/worldfile"
	"github.com/areamesh/areamesh/tools/internal/ops/levelcheck"
	"github.com/areamesh/areamesh/tools/internal/ops/report"
)

// levelOptions are check's flags for levels.
type levelOptions struct{ scene, picture string }

// levelReports holds what check has found out about scenes, by their names.
type levelReports map[string]levelcheck.Report

// survey reports on each scene with a level and on the one that is named, and draws the picture if one is wanted.
func (o levelOptions) survey(w *worldfile.World) (levelReports, error) {
	if o.scene != "" && w.Scenes[o.scene] == nil {
		return nil, usagef("--scene: there is no scene %q; choose from %s", o.scene, strings.Join(w.SceneNames(), ", "))
	}
	chosen := o.scene
	if chosen == "" && o.picture != "" {
		chosen = w.Start
		if withLevels := slices.Sorted(maps.Keys(w.Imported)); len(withLevels) > 0 && w.Scenes[w.Start].Level == nil {
			chosen = withLevels[0]
		}
	}
	reports := levelReports{}
	for _, name := range w.SceneNames() {
		if w.Scenes[name].Level == nil && name != chosen {
			continue
		}
		survey, err := levelcheck.New(w, name)
		if err != nil {
			return nil, fmt.Errorf("scenes.%s: %w", name, err)
		}
		reports[name] = survey.Report
		if name == chosen && o.picture != "" {
			if err := savePicture(o.picture, survey); err != nil {
				return nil, fmt.Errorf("--draw: %w", err)
			}
		}
	}
	return reports, nil
}

func savePicture(path string, survey *levelcheck.Survey) error {
	var file bytes.Buffer
	if err := png.Encode(&file, survey.Picture()); err != nil {
		return err
	}
	return os.WriteFile(path, file.Bytes(), 0o666)
}

// addTo puts the reports in a world's JSON, under a key that a world file may have.
func (reports levelReports) addTo(world []byte) ([]byte, error) {
	if len(reports) == 0 {
		return world, nil
	}
	encoded, err := json.Marshal(reports)
	return slices.Concat(bytes.TrimSuffix(world, []byte("}")), []byte(`,"x-levels":`), encoded, []byte("}")), err
}

func (reports levelReports) printFigures(out io.Writer) {
	for _, name := range slices.Sorted(maps.Keys(reports)) {
		r := reports[name]
		pieces := counted(r.Triangles, "triangle") + ", " + counted(r.Tiles, "tile")
		if r.Patches > 0 {
			pieces += fmt.Sprintf(", %d patches of terrain", r.Patches)
		}
		fmt.Fprintf(out, "scene %s: %s, %.0f m² walkable, %.0f m² reachable\n", name, pieces, r.WalkableArea, r.ReachableArea)
	}
}

func (reports levelReports) printWarnings(out io.Writer, path string) {
	for _, name := range slices.Sorted(maps.Keys(reports)) {
		printWarnings(out, path, reports[name].Warnings)
	}
}

func printWarnings(out io.Writer, path string, warnings []string) {
	for _, warning := range warnings {
		fmt.Fprintf(out, "%s: warning: %s\n", report.Text(path), warning)
	}
}
