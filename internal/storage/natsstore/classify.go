package natsstore

import (
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/areamesh/areamesh/internal/storage/store"
)

// Server error codes that nats.go has no names for.
const (
	codeAccountFull         = 10002
	codeNoPeers             = 10005
	codeServerFull          = 10023
	codeStorageFull         = 10047
	codeSubjectOverlap      = 10065
	codeReplicasNeedCluster = 10074
	codeStoreFailed         = 10077
	codeTooManyRequests     = 10167
)

// classify sorts what NATS reports into this package's errors. Whatever is not
// known to be a refusal counts as ErrUnknown.
func classify(err error) error {
	if err == nil {
		return nil
	}
	if class := classOf(err); class != nil {
		return fmt.Errorf("%w: %w", class, err)
	}
	return err
}

// classOf returns nil for a refusal that trying again cannot cure.
func classOf(err error) error {
	var api *jetstream.APIError
	switch {
	case errors.Is(err, nats.ErrNoResponders), errors.Is(err, nats.ErrReconnectBufExceeded):
		return store.ErrBusy
	case errors.Is(err, nats.ErrMaxPayload):
		return nil
	case !errors.As(err, &api):
		return store.ErrUnknown
	}
	switch api.ErrorCode {
	case jetstream.JSErrCodeStreamWrongLastSequence:
		return store.ErrConflict
	case jetstream.JSErrCodeStreamWrongLastSequenceConstant, codeTooManyRequests, codeNoPeers:
		return store.ErrBusy
	case jetstream.JSErrCodeMessageNotFound:
		return store.ErrNotFound
	case jetstream.JSErrCodeStreamNotFound:
		return store.ErrNotProvisioned
	case codeAccountFull, codeServerFull, codeStorageFull:
		return store.ErrFull
	case codeStoreFailed:
		// The code covers both a stream's limits and a failing disk.
		if strings.HasPrefix(api.Description, "maximum ") {
			return store.ErrFull
		}
	case jetstream.JSErrCodeJetStreamNotEnabled, jetstream.JSErrCodeJetStreamNotEnabledForAccount, codeReplicasNeedCluster:
		return nil
	}
	if api.Code == http.StatusBadRequest {
		return nil
	}
	return store.ErrUnknown
}

func hasCode(err error, code jetstream.ErrorCode) bool {
	var api *jetstream.APIError
	return errors.As(err, &api) && api.ErrorCode == code
}
