package cli

import (
	"fmt"
	"net/netip"

	"github.com/spf13/cobra"

	"github.com/areamesh/areamesh/internal/process/natsd"
	"github.com/areamesh/areamesh/tools/internal/load/fulldisk"
	"github.com/areamesh/areamesh/tools/internal/run/dev"
)

func natsCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "nats", Short: "Run a NATS server with JetStream", Args: exactArgs()}
	cmd.Long = `Runs a NATS server with JetStream, and prints a line starting "ready" with its URL.
It needs either --data or --temporary.
While its disk is full it carries messages and stores nothing, and it goes on by itself once there is room.
It has no authentication: keep it on loopback or on a network that you trust.`
	var options natsd.Options
	flags := cmd.Flags()
	port := flags.Int("port", dev.DefaultPort, "the world's first port; NATS takes the next one, or with 0 any free one")
	flags.StringVar(&options.Host, "listen", "127.0.0.1", "the `IP` address to listen on")
	flags.StringVar(&options.DataDir, "data", "", "the `folder` to keep data in")
	temporary := flags.Bool("temporary", false, "keep nothing: every world is deleted when NATS exits")
	syncs := addSync(cmd)
	flags.StringVar(&options.Name, "name", "", "this node's name in its cluster")
	flags.StringVar(&options.ClusterName, "cluster-name", "", "the name that the cluster's nodes share")
	flags.IntVar(&options.ClusterPort, "cluster-port", 0, "the port that the other nodes connect to")
	flags.StringSliceVar(&options.Routes, "routes", nil, "the nodes' cluster addresses, as `host:port,...`")
	flags.StringVar(&options.ClusterAdvertise, "cluster-advertise", "", "behind a proxy, the `host:port` that other nodes are told; clients are then told none")
	// This is how the chaos command fills a node's disk.
	fullWhile := flags.String("full-while", "", "make every write to a file fail while this `file` exists")
	flags.Lookup("full-while").Hidden = true
	cmd.MarkFlagsRequiredTogether("name", "cluster-name", "cluster-port", "routes")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if err := checkPort(*port, 0); err != nil {
			return err
		}
		if *port != 0 {
			options.Port = *port + dev.NATSOffset
		}
		if flags.Changed("cluster-port") && (options.ClusterPort < 1 || options.ClusterPort > 65535) {
			return usagef("--cluster-port: %d is not from 1 to 65535", options.ClusterPort)
		}
		if options.DataDir == "" && !*temporary {
			return usagef("name a folder to keep the world in with --data, or accept with --temporary that it is deleted when NATS exits")
		}
		if options.DataDir != "" && *temporary {
			return usagef("--data and --temporary cannot be used together")
		}
		options.NoSync = !*syncs
		options.StartWhenFull = true
		if *fullWhile != "" {
			stop, err := fulldisk.Follow(*fullWhile, &options)
			if err != nil {
				return err
			}
			defer stop()
		}
		return serveNATS(cmd, options)
	}
	return cmd
}

// addSync adds the flag that every command with a NATS of its own has.
func addSync(cmd *cobra.Command) *bool {
	return cmd.Flags().Bool("sync", true, "put each write on disk before it is acknowledged, wherever data is kept; --sync=false turns that off")
}

func serveNATS(cmd *cobra.Command, options natsd.Options) error {
	ip, err := netip.ParseAddr(options.Host)
	if err != nil {
		return usagef("--listen: %q is not an IP address", options.Host)
	}
	log, closeLog, err := openLog("info")
	if err != nil {
		return err
	}
	defer closeLog()
	options.Log = log
	server, err := natsd.Start(options)
	if err != nil {
		return err
	}
	defer server.Close()
	if !ip.IsLoopback() {
		log.Warn("NATS has no authentication: whoever can reach it controls its worlds", "address", ip)
	}
	fmt.Fprintf(cmd.OutOrStdout(), "ready nats=%s\n", server.URL())
	select {
	case <-cmd.Context().Done():
		return nil
	case err := <-server.Failed():
		return err
	}
}
