package levelfetch

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/areamesh/areamesh/internal/base/task"
	"github.com/areamesh/areamesh/internal/model/level"
)

// stallLimit ends a download that gets no bytes. One that is merely slow may take as long as it needs.
const stallLimit = 10 * time.Second

var errWrongContent = errors.New("what came does not match its digest")

// Source is the session service, which serves the files.
type Source struct {
	URL  string
	HTTP *http.Client
}

func (s Source) download(ctx context.Context, digest level.Digest) ([]byte, error) {
	url := strings.TrimSuffix(s.URL, "/") + "/v1/levels/" + digest.String()
	watched, cancel := task.WithCancel(ctx)
	defer cancel()
	request, err := http.NewRequestWithContext(watched, http.MethodGet, url, nil)
	if err != nil {
		return nil, err
	}
	data, err := s.read(request, &stallWatch{ctx: watched, stalled: cancel})
	switch {
	case err != nil && watched.Err() != nil && ctx.Err() == nil:
		err = fmt.Errorf("nothing came for %s", stallLimit)
	case err == nil && level.DigestOf(data) != digest:
		err = errWrongContent
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", request.URL.Redacted(), err)
	}
	return data, nil
}

func (s Source) read(request *http.Request, watch *stallWatch) ([]byte, error) {
	watch.restart()
	defer func() { watch.stop() }()
	response, err := s.HTTP.Do(request)
	if err != nil {
		// Its own error only adds the address, which download names too.
		return nil, errors.Unwrap(err)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("status %d", response.StatusCode)
	}
	return io.ReadAll(io.TeeReader(io.LimitReader(response.Body, level.MaxFileBytes), watch))
}

// stallWatch calls stalled once nothing has been written to it for the stallLimit.
type stallWatch struct {
	ctx     context.Context
	stalled func()
	stop    func()
}

func (w *stallWatch) restart() {
	if w.stop != nil {
		w.stop()
	}
	w.stop = task.AfterFunc(w.ctx, stallLimit, w.stalled)
}

func (w *stallWatch) Write(data []byte) (int, error) {
	w.restart()
	return len(data), nil
}
