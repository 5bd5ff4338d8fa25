package cli

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/worldfile"
	"github.com/areamesh/areamesh/internal/process/proc"
	"github.com/areamesh/areamesh/internal/sim/content"
	"github.com/areamesh/areamesh/internal/sim/script"
	"github.com/areamesh/areamesh/tools/internal/ops/report"
)

func checkCommand(a app) *cobra.Command {
	cmd := &cobra.Command{Use: "check FILE", Short: "Validate a world file, its scripts and its levels against the game", Args: exactArgs("FILE")}
	asJSON := cmd.Flags().Bool("json", false, `print the world with its defaults filled in, or {"problems": [...]}`)
	large := cmd.Flags().Bool("large", false, "read the file to its end, whatever time and memory that takes")
	var levels levelOptions
	cmd.Flags().StringVar(&levels.picture, "draw", "", "draw a scene's walkable surface to this PNG `file`")
	cmd.Flags().StringVar(&levels.scene, "scene", "", "the `scene` to draw, and to report on even if it has no level (default the start, or the first with a level)")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		// This keeps a slip, such as --draw world.yaml, from overwriting a source.
		if levels.picture != "" && !strings.EqualFold(filepath.Ext(levels.picture), ".png") {
			return usagef("--draw: %q does not end in .png", levels.picture)
		}
		out := cmd.OutOrStdout()
		w, err := proc.Interruptible(cmd.Context(), func() (*worldfile.World, error) { return a.check(args[0], *large) })
		if problems, invalid := errors.AsType[worldfile.Problems](err); invalid && *asJSON {
			return cmp.Or(report.JSON(out, map[string]any{"problems": problems}), err)
		}
		if err != nil {
			return err
		}
		reports, err := levels.survey(w)
		if err != nil {
			return err
		}
		reports.printWarnings(cmd.ErrOrStderr(), args[0])
		if *asJSON {
			data, err := reports.addTo(w.JSON())
			if err != nil {
				return err
			}
			return report.JSON(out, json.RawMessage(data))
		}
		reports.printFigures(out)
		areas := 0
		for _, scene := range w.Scenes {
			areas += len(scene.Areas)
		}
		_, err = fmt.Fprintf(out, "%s is valid: world %s, %s, %s\n",
			report.Text(args[0]), w.Name, counted(len(w.Scenes), "scene"), counted(areas, "area"))
		return err
	}
	return cmd
}

// check gives Problems for any mistake in the file. Unless the file is said to be large, it bounds its own work.
func (a app) check(path string, large bool) (*worldfile.World, error) {
	loadFile, loadScripts := worldfile.LoadQuickly, script.LoadQuickly
	if large {
		loadFile, loadScripts = worldfile.Load, script.Load
	}
	w, err := loadFile(path)
	if err != nil {
		return nil, err
	}
	err = a.checkAgainstGame(w, loadScripts)
	if errors.Is(err, script.ErrSlowToLoad) {
		err = fmt.Errorf("%w; %s", err, worldfile.LargeFileAdvice)
	}
	if _, listed := errors.AsType[worldfile.Problems](err); err == nil || listed {
		return w, err
	}
	var problems worldfile.Problems
	for line := range strings.SplitSeq(err.Error(), "\n") {
		problems = append(problems, worldfile.Problem{File: path, Message: line})
	}
	return nil, problems
}

func (a app) checkAgainstGame(w *worldfile.World, loadScripts func(*worldfile.World) (script.Set, error)) error {
	scripts, err := loadScripts(w)
	if err != nil {
		return err
	}
	rules, err := content.RulesWithScripts(entity.RulesOf(a.game), w, scripts)
	if err != nil {
		return err
	}
	return content.CheckValues(rules, w)
}
