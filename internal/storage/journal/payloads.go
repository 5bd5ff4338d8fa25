package journal

// Payloads returns the payloads of the history's entries, the checkpoint first.
func (h History) Payloads() [][]byte {
	payloads := make([][]byte, len(h.Entries))
	for i, entry := range h.Entries {
		payloads[i] = entry.Payload
	}
	return payloads
}
