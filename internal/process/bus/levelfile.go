package bus

import (
	"context"
	"errors"

	"github.com/areamesh/areamesh/internal/model/level"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/model/worldfile"
	"github.com/areamesh/areamesh/schemas"
)

// The sender of a world file also serves the files of its levels. The receiver asks only for those that it lacks.

// ErrNotOffered means that the sender of a world file does not have a file of its levels.
var ErrNotOffered = errors.New("the sender of the world file does not have it")

// levelPart answers a request for a part of a level's file.
func levelPart(files level.Files, request *schemas.PartRequest) *schemas.Part {
	digest, err := level.DigestFrom(request.LevelFile)
	if err != nil {
		return &schemas.Part{}
	}
	data := files[digest]
	return &schemas.Part{Text: partAt(data, request.Offset), LevelFileSize: uint64(len(data))}
}

// FetchLevelFile returns a file of a level from the sender of a world file. Any error but ErrNotOffered is a refusal.
func FetchLevelFile(ctx context.Context, b Bus, subjects Subjects, offer *schemas.WorldFile, digest level.Digest) ([]byte, error) {
	if !worldfile.ValidName(offer.Upload) {
		return nil, ErrNotOffered
	}
	var data []byte
	for {
		var part schemas.Part
		request := &schemas.PartRequest{LevelFile: digest[:], Offset: uint64(len(data))}
		if err := Call(ctx, b, subjects.upload(offer.Upload), partTimeout, request, &part); err != nil {
			return nil, refusal.New(refusal.Unavailable, "fetching the level file %s from its sender: %v", digest, err)
		}
		data = append(data, part.Text...)
		isWhole := uint64(len(data)) >= part.LevelFileSize
		switch {
		case part.LevelFileSize > level.MaxFileBytes:
			return nil, refusal.New(refusal.TooLarge, "the level file %s has %d bytes; the limit is %d MiB", digest, part.LevelFileSize, level.MaxFileBytes>>20)
		case isWhole && level.DigestOf(data) == digest:
			return data, nil
		case part.LevelFileSize == 0:
			return nil, ErrNotOffered
		case isWhole || len(part.Text) == 0:
			return nil, refusal.New(refusal.Invalid, "what was sent as the level file %s has another digest", digest)
		}
	}
}
