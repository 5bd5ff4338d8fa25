package bus

import (
	"context"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/base/task"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/model/worldfile"
	"github.com/areamesh/areamesh/schemas"
)

// A world file may be larger than a NATS message. So a request holds its first part, and the receiver
// fetches the others from the sender. Nothing is left behind if either dies.

const (
	partBytes   = 256 << 10
	partTimeout = 10 * time.Second

	// FileTimeout is how long a service works on one file.
	FileTimeout = time.Minute
	// ApplyTimeout is how long scene-room takes to apply one, for which it may store levels and read the whole vault.
	ApplyTimeout = 5 * time.Minute
)

func (s Subjects) upload(id string) string { return s.Console("upload." + id) }

func partAt(data []byte, offset uint64) []byte {
	rest := data[min(offset, uint64(len(data))):]
	return rest[:min(len(rest), partBytes)]
}

// OfferFile returns the request for a world file. It serves the rest of its text, and the files of its levels, until withdraw is called.
func OfferFile(ctx context.Context, b Bus, subjects Subjects, w *worldfile.World) (file *schemas.WorldFile, withdraw func(), err error) {
	text := w.JSON()
	file = &schemas.WorldFile{Text: partAt(text, 0), Size: uint64(len(text)), Upload: task.Secret(ctx)}
	withdraw, err = b.Subscribe(subjects.upload(file.Upload), "", func(msg Message) {
		request := &schemas.PartRequest{}
		switch {
		case proto.Unmarshal(msg.Data, request) != nil:
		case len(request.LevelFile) > 0:
			Publish(b, msg.Reply, levelPart(w.LevelFiles, request))
		default:
			Publish(b, msg.Reply, &schemas.Part{Text: partAt(text, request.Offset)})
		}
	})
	if err != nil {
		return nil, nil, err
	}
	return file, withdraw, nil
}

// FetchFile returns the world that a request offers. Every error is a refusal.
func FetchFile(ctx context.Context, b Bus, subjects Subjects, file *schemas.WorldFile) (*worldfile.World, error) {
	if file.Size > worldfile.MaxFileBytes {
		return nil, refusal.New(refusal.TooLarge, "the world file has %d bytes; the limit is 16 MiB", file.Size)
	}
	text := file.Text
	for uint64(len(text)) < file.Size {
		if !worldfile.ValidName(file.Upload) {
			return nil, refusal.New(refusal.Invalid, "the request holds %d of %d bytes, and no valid upload id for the rest", len(text), file.Size)
		}
		var part schemas.Part
		err := Call(ctx, b, subjects.upload(file.Upload), partTimeout, &schemas.PartRequest{Offset: uint64(len(text))}, &part)
		if err != nil {
			return nil, refusal.New(refusal.Unavailable, "fetching the world file from its sender: %v", err)
		}
		if len(part.Text) == 0 {
			return nil, refusal.New(refusal.Invalid, "the world file ends after %d of %d bytes", len(text), file.Size)
		}
		text = append(text, part.Text...)
	}
	w, err := worldfile.Parse("the world file", text)
	if err != nil {
		return nil, refusal.New(refusal.Invalid, "%v", err)
	}
	return w, nil
}
