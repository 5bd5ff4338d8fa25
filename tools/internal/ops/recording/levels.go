package recording

import (
	"context"
	"fmt"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/model/level"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/storage/levelstore"
	"github.com/areamesh/areamesh/internal/storage/natsstore"
)

const (
	// levelSubject marks the parts of levels' files. They are in order, so they need no names.
	levelSubject = "level"
	levelTimeout = time.Minute
)

// levelCopier puts the levels that hosts name into a recording, each file once.
type levelCopier struct {
	// store is nil until a level is named.
	store *natsstore.Store
	// levels and files hold what the recording has.
	levels, files map[level.Digest]bool
}

// copyLevelOf writes the files of the level that a piece of tape names, if it does. Other messages wait meanwhile,
// since those that follow need the level.
func (r *recorder) copyLevelOf(ctx context.Context, encodedPiece []byte) error {
	piece := &pb.TapePiece{}
	// A piece that cannot be read is recorded as it is, for Verify to complain of.
	_ = proto.Unmarshal(encodedPiece, piece)
	if len(piece.Level) == 0 {
		return nil
	}
	index, err := level.DigestFrom(piece.Level)
	if err != nil || r.copier.levels[index] {
		return err
	}
	// The end of ctx ends the recording, which needs this level all the same.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), levelTimeout)
	defer cancel()
	files, err := r.readLevel(ctx, index)
	if err != nil {
		return fmt.Errorf("the room's level cannot be recorded: %w", err)
	}
	r.copier.levels[index] = true
	for _, digest := range files.Digests() {
		if r.copier.files[digest] {
			continue
		}
		r.copier.files[digest] = true
		for _, part := range level.Parts(files[digest]) {
			if err := r.file.Write(Record{At: time.Since(r.began), Subject: levelSubject, Data: part}); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *recorder) readLevel(ctx context.Context, index level.Digest) (files level.Files, err error) {
	if r.copier.store == nil {
		r.copier.store, err = natsstore.Open(ctx, r.client.Conn, r.client.World)
		if err != nil {
			return nil, err
		}
	}
	files = level.Files{}
	return files, levelstore.From(r.copier.store.Levels).Gather(ctx, index, files)
}

// addLevelPart adds a file to files once its last part has come.
func addLevelPart(files level.Files, joiner *level.Joiner, part []byte) error {
	data, err := joiner.Add(part)
	if data != nil {
		files.Add(data)
	}
	return err
}
