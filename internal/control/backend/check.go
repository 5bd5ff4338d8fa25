package backend

import (
	"bytes"
	"cmp"
	"encoding/json"
	"unicode/utf8"

	"github.com/areamesh/areamesh/internal/base/jsonvalue"
	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/schemas"
)

// maxNameBytes is more than the name of any command, type or outbox has. Hosts know which ones there are.
const maxNameBytes = 128

// readCommand checks all of a request that can be checked without the game. Shards rely on that.
func (s *Service) readCommand(request *schemas.CommandRequest) (*pb.Command, error) {
	err := cmp.Or(
		checkText("the command's name", request.Name, maxNameBytes),
		checkText("the idempotency key", request.IdempotencyKey, entity.MaxIdempotencyKeyBytes),
	)
	if err != nil {
		return nil, err
	}
	command := &pb.Command{Name: request.Name, IdempotencyKey: request.IdempotencyKey}
	command.Data, err = readData(request.Data)
	if err != nil {
		return nil, err
	}
	switch to := request.To.(type) {
	case *schemas.CommandRequest_EntityId:
		command.Entity = to.EntityId
		return command, nil
	case *schemas.CommandRequest_PlayerId:
		command.Address = &pb.Address{Type: entity.PlayerType, Key: to.PlayerId}
	case *schemas.CommandRequest_Keyed:
		command.Address = &pb.Address{Type: to.Keyed.GetType(), Key: to.Keyed.GetKey()}
	default:
		return nil, refusal.New(refusal.Invalid, "the command has no addressee: give a player's id, an entity's id, or a type and a key")
	}
	return command, s.checkAddress(command.Address)
}

func (s *Service) checkAddress(address *pb.Address) error {
	if address.Type == entity.PlayerType && !s.config.IsPlayerID(address.Key) {
		return refusal.New(refusal.Invalid, "%.64q is not a player's id, such as a login gives in playerId", address.Key)
	}
	return cmp.Or(checkText("the addressee's type", address.Type, maxNameBytes), entity.CheckKey(address.Type, address.Key))
}

func checkText(what, text string, maxBytes int) error {
	switch {
	case text == "":
		return refusal.New(refusal.Invalid, "%s is missing", what)
	case len(text) > maxBytes:
		return refusal.New(refusal.Invalid, "%s has %d bytes; the limit is %d", what, len(text), maxBytes)
	case !utf8.ValidString(text):
		return refusal.New(refusal.Invalid, "%s is not UTF-8", what)
	}
	return nil
}

// readData returns a command's data without spaces. Null becomes nothing, so that the two are the same command.
func readData(data []byte) ([]byte, error) {
	switch {
	case len(data) == 0:
		return nil, nil
	case len(data) > entity.MaxCommandBytes:
		return nil, refusal.New(refusal.TooLarge, "the command's data has %d bytes; the limit is %d KiB", len(data), entity.MaxCommandBytes>>10)
	case !utf8.Valid(data):
		return nil, refusal.New(refusal.Invalid, "the command's data is not UTF-8")
	}
	var compact bytes.Buffer
	if err := json.Compact(&compact, jsonvalue.TrimMark(data)); err != nil {
		return nil, refusal.New(refusal.Invalid, "the command's data is not JSON: %v", err)
	}
	if compact.String() == "null" {
		return nil, nil
	}
	return compact.Bytes(), nil
}
