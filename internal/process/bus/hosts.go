package bus

// The subjects of this file do not start with the world's name, so a tool that listens to a whole world does not
// hear them. NATS says that nobody listens for a probe only if that is so of tools too.

// Probe is answered, with nothing, for as long as a host's process runs.
func (s Subjects) Probe(host string) string { return "_HOST." + string(s) + ".probe." + host }

// RunningNote carries pb.RunningNote from one host.
func (s Subjects) RunningNote(host string) string { return "_HOST." + string(s) + ".running." + host }
