package session

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/areamesh/areamesh/internal/base/jsonvalue"
	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/schemas"
)

// This file turns the backend's HTTP requests into the messages of its subjects. Package backend checks what those hold.

// addressee has one of three forms. A field that is null counts as absent.
type addressee struct {
	PlayerID *string `json:"playerId"`
	// EntityID is a number or a string.
	EntityID *json.RawMessage `json:"entityId"`
	Type     *string          `json:"type"`
	Key      *string          `json:"key"`
}

func readCommandRequest(w http.ResponseWriter, r *http.Request) (*schemas.CommandRequest, error) {
	keys := r.Header.Values("Idempotency-Key")
	if len(keys) != 1 || keys[0] == "" {
		return nil, refusal.New(refusal.Invalid, "send one header Idempotency-Key, with a text that names this command, such as an order's number")
	}
	text, err := io.ReadAll(http.MaxBytesReader(w, r.Body, entity.MaxCommandBytes))
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return nil, refusal.New(refusal.TooLarge, "the body is over the limit of %d KiB", entity.MaxCommandBytes>>10)
	} else if err != nil {
		// The command itself may be good, so its sender must not give it up.
		return nil, refusal.New(refusal.Timeout, "the body did not arrive whole")
	}
	to, data, err := decodeCommandBody(text)
	if err != nil {
		return nil, refusal.New(refusal.Invalid, `the body must be a JSON object such as {"to": {"playerId": "…"}, "data": …}: %v`, err)
	}
	request := &schemas.CommandRequest{Name: r.PathValue("name"), IdempotencyKey: keys[0], Data: data}
	return request, to.fill(request)
}

// decodeCommandBody leaves the data as it was written. It refuses unknown fields, or a misspelt "data" would use the key up on nothing.
func decodeCommandBody(text []byte) (to addressee, data []byte, err error) {
	if !utf8.Valid(text) {
		return to, nil, errors.New("it is not UTF-8")
	}
	var fields map[string]json.RawMessage
	if err := jsonvalue.Decode(text, &fields); err != nil {
		return to, nil, err
	}
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		if name != "to" && name != "data" {
			return to, nil, fmt.Errorf("it has the field %.40q", name)
		}
	}
	if fields["to"] == nil {
		return to, nil, errors.New(`"to" is missing`)
	}
	if err := jsonvalue.DecodeWhole(fields["to"], &to); err != nil {
		return to, nil, fmt.Errorf(`in "to": %w`, err)
	}
	return to, fields["data"], nil
}

func (to addressee) fill(request *schemas.CommandRequest) error {
	switch to {
	case addressee{}:
	case addressee{PlayerID: to.PlayerID}:
		request.To = &schemas.CommandRequest_PlayerId{PlayerId: *to.PlayerID}
		return nil
	case addressee{EntityID: to.EntityID}:
		id, err := readEntityID(*to.EntityID)
		request.To = &schemas.CommandRequest_EntityId{EntityId: id}
		return err
	case addressee{Type: to.Type, Key: to.Key}:
		if to.Type != nil && to.Key != nil {
			request.To = &schemas.CommandRequest_Keyed{Keyed: &schemas.KeyedAddress{Type: *to.Type, Key: *to.Key}}
			return nil
		}
	}
	return refusal.New(refusal.Invalid, `"to" must be exactly one of {"playerId"}, {"entityId"} and {"type", "key"}`)
}

// readEntityID takes digits, in quotes or not.
func readEntityID(text json.RawMessage) (uint64, error) {
	digits, isNumber := jsonvalue.SafeInteger(text)
	if !isNumber {
		digits = strings.Trim(string(text), `"`)
	}
	id, err := strconv.ParseUint(digits, 10, 64)
	if err != nil {
		return 0, refusal.New(refusal.Invalid, "to.entityId must be a whole number, or its digits in a string, and not %.40s", text)
	}
	return id, nil
}

func readOutboxRequest(r *http.Request) (*schemas.OutboxRequest, error) {
	query, err := url.ParseQuery(r.URL.RawQuery)
	if err != nil {
		return nil, refusal.New(refusal.Invalid, "the query cannot be read: %v", err)
	}
	// If a misspelt "after" were ignored, the reader would get the first page for ever.
	for _, name := range slices.Sorted(maps.Keys(query)) {
		if name != "after" && name != "wait" || len(query[name]) > 1 {
			return nil, refusal.New(refusal.Invalid, `the query takes "after" and "wait", once each, and cannot take this %.40q`, name)
		}
	}
	request := &schemas.OutboxRequest{Name: r.PathValue("name"), After: query.Get("after")}
	if wait := query.Get("wait"); wait != "" {
		request.WaitSeconds, err = strconv.ParseFloat(wait, 64)
		if err != nil {
			return nil, refusal.New(refusal.Invalid, "wait must be a number of seconds, such as 20, and not %.40q", wait)
		}
	}
	return request, nil
}
