package replay

import (
	"encoding/json"
	"maps"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/pb"
)

// ownClaims are set by login itself, from what the client sent or everyone sees. The rest come from a JWT.
var ownClaims = []string{"name", "character", "guest", "clientVersion"}

// withoutPrivateClaims returns a call that brings a login, as it may be taped. Recordings get passed around,
// and a JWT says who a person is, so they keep only the claims that the game asks them to.
// withheld names the others, if the game has a hook that could have read them.
func withoutPrivateClaims(call proto.Message, rules *entity.Rules) (taped proto.Message, withheld []string) {
	taped = proto.Clone(call)
	login := loginIn(taped)
	var claims map[string]json.RawMessage
	err := json.Unmarshal(login.Claims, &claims)
	login.Claims = nil
	if err != nil || rules.Types[entity.PlayerType].Join == nil && rules.Login == nil {
		return taped, nil
	}
	for _, name := range slices.Sorted(maps.Keys(claims)) {
		if !slices.Contains(ownClaims, name) && !slices.Contains(rules.RecordedClaims, name) {
			withheld = append(withheld, name)
			delete(claims, name)
		}
	}
	// This cannot fail, since the values have just been read as JSON.
	login.Claims, _ = json.Marshal(claims)
	return taped, withheld
}

// loginIn returns the login that a call brings to an area or an account, or nil.
func loginIn(call proto.Message) *pb.Connection {
	switch call := call.(type) {
	case *pb.Migration:
		return call.GetArrival().GetConnection()
	case *pb.HolderCall:
		switch kind := call.GetKind().(type) {
		case *pb.HolderCall_Attach:
			return kind.Attach.GetConnection()
		case *pb.HolderCall_Invoke:
			return kind.Invoke.GetAccount().GetLogin()
		case *pb.HolderCall_Seat:
			return loginIn(kind.Seat)
		case *pb.HolderCall_Settle:
			return loginIn(kind.Settle)
		}
	}
	return nil
}
