package journal

// Chunk is one message of a journal, as a watcher sees it.
type Chunk struct {
	// Kind is change, checkpoint or takeover.
	Kind         string
	Epoch, Index uint64
	// Number counts from 0 up to Chunks. Only the only chunk of an entry holds a whole payload.
	Number, Chunks uint32
	Payload        []byte
}

// Inspect reads one message of a journal.
func Inspect(data []byte) (Chunk, error) {
	h, payload, err := decode(data)
	kinds := map[kind]string{kindChange: "change", kindCheckpoint: "checkpoint", kindTakeover: "takeover"}
	return Chunk{kinds[h.kind], h.epoch, h.index, h.chunk, h.chunks, payload}, err
}
