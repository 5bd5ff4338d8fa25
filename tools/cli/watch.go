package cli

import (
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/areamesh/areamesh/tools/internal/ops/report"
	"github.com/areamesh/areamesh/tools/internal/ops/watch"
)

func watchCommand() *cobra.Command {
	filter := "event.>"
	cmd := &cobra.Command{
		Use: "watch [SUBJECT]", Short: "Print decoded messages until interrupted: the events, or those of a subject",
		Example: "  areamesh watch event.migration\n  areamesh watch 'feed.overworld.>' --json\n  areamesh watch '>'",
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 {
				return nil
			}
			if err := exactArgs("SUBJECT")(cmd, args); err != nil {
				return err
			}
			filter = args[0]
			return watch.Check(filter)
		},
	}
	t := addTarget(cmd)
	cmd.Flags().Lookup("json").Usage = "print one JSON object a line"
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		client, err := t.connect(cmd.Context())
		if err != nil {
			return err
		}
		defer client.Conn.Close()
		watcher, err := watch.Start(client.Conn, client.World, filter)
		if err != nil {
			return err
		}
		fmt.Fprintln(cmd.ErrOrStderr(), "watching", watcher.Subject())
		if watcher.HearsRequests() {
			fmt.Fprintln(cmd.ErrOrStderr(), "while requests are watched, one to a service that is down waits for its timeout; recovery is slower")
		}
		for {
			line, err := watcher.Next(cmd.Context())
			if cmd.Context().Err() != nil {
				return nil
			}
			if err != nil {
				return err
			}
			if err := printLine(cmd.OutOrStdout(), line, t.json); err != nil {
				return err
			}
		}
	}
	return cmd
}

func printLine(w io.Writer, line watch.Line, asJSON bool) error {
	if asJSON {
		return report.JSONLine(w, line)
	}
	words := []string{line.Time.Format("15:04:05.000")}
	if line.Subject != "" {
		words = append(words, report.Text(line.Subject))
	}
	if line.Request {
		words = append(words, "request")
	}
	switch {
	case line.Subject == "":
		words = append(words, line.Problem+"\n")
	case line.Problem != "":
		words = append(words, fmt.Sprintf("%d bytes: %s\n", line.Bytes, line.Problem))
	default:
		var fields strings.Builder
		if err := report.JSONLine(&fields, line.Message); err != nil {
			return err
		}
		words = append(words, line.Type, fields.String())
	}
	_, err := io.WriteString(w, strings.Join(words, "  "))
	return err
}
