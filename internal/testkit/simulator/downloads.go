package simulator

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"path"

	"github.com/areamesh/areamesh/internal/model/level"
	"github.com/areamesh/areamesh/internal/model/refusal"
)

// serveFile answers a client's request for a file of its scene, through one of the session processes.
func (w *World) serveFile(r *http.Request) (*http.Response, error) {
	digest, err := level.ParseDigest(path.Base(r.URL.Path))
	if err != nil {
		return nil, err
	}
	var data []byte
	err = w.inSession(r.Context(), func(ctx context.Context, p *Process) error {
		file, release, err := p.downloads.Open(ctx, digest)
		if err == nil {
			data = file.Data
			release()
		}
		return err
	})
	status := http.StatusOK
	switch {
	case r.Context().Err() != nil:
		return nil, r.Context().Err()
	case refusal.Code(err) == refusal.NotFound:
		status = http.StatusNotFound
	case err != nil:
		status = http.StatusServiceUnavailable
	}
	return &http.Response{StatusCode: status, Body: io.NopCloser(bytes.NewReader(data))}, nil
}
