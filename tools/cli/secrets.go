package cli

import (
	"time"

	"github.com/spf13/cobra"

	"github.com/areamesh/areamesh/tools/internal/ops/report"
	"github.com/areamesh/areamesh/tools/internal/ops/secrets"
)

func secretsCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "secrets DIR", Short: "Generate a deployment's passwords, keys and certificates", Args: exactArgs("DIR")}
	cmd.Long = `Writes whichever of a deployment's secrets DIR lacks, and lists the files. It replaces no secret and prints none.
The files in deploy/ look for them in deploy/secrets.`
	hosts := cmd.Flags().StringSlice("host", nil, "a further `name` or IP address of a NATS node, for its certificate")
	asJSON := cmd.Flags().Bool("json", false, "print one JSON value")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		for _, host := range *hosts {
			if err := secrets.CheckHost(host); err != nil {
				return usagef("--host: %w", err)
			}
		}
		result, err := secrets.Generate(args[0], *hosts, time.Now())
		if err != nil {
			return err
		}
		if *asJSON {
			return report.JSON(cmd.OutOrStdout(), result)
		}
		var table report.Table
		for _, name := range result.Kept {
			table.Row("kept", name)
		}
		for _, name := range result.Written {
			table.Row("wrote", name)
		}
		return table.Print(cmd.OutOrStdout())
	}
	return cmd
}
