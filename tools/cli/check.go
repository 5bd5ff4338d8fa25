package cli

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/areamesh/areamesh/internal/world"
	"github.com/areamesh/areamesh/tools/internal/report"
)

func checkCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "check FILE", Short: "Validate a world file", Args: takes("FILE")}
	asJSON := cmd.Flags().Bool("json", false, `print the world with its defaults filled in, or {"problems": [...]}`)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		out := cmd.OutOrStdout()
		w, err := world.Load(args[0])
		if problems, invalid := errors.AsType[world.Problems](err); invalid && *asJSON {
			return cmp.Or(report.JSON(out, map[string]any{"problems": problems}), err)
		} else if err != nil {
			return err
		}
		if *asJSON {
			return report.JSON(out, json.RawMessage(w.JSON()))
		}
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

func counted(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
