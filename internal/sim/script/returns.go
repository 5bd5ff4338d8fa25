package script

import (
	"go.starlark.net/starlark"

	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/pb"
)

// returnParameters is how many parameters on_return has if it leaves out the reason.
const returnParameters = 4

// reasonValue tells a script why the running hook's message came back.
func reasonValue(turn *entity.Turn) starlark.Value {
	return structValue("reason", starlark.StringDict{
		"code": starlark.String(turn.Returned().GetCode()), "message": starlark.String(turn.Returned().GetMessage()),
	})
}

// bindStranded gives scenes' scripts the durable messages that neither addressee nor sender took, and the outcomes of calls whose callers are gone.
func (all Set) bindStranded(rules *entity.Rules) {
	for scene, s := range all.scenes {
		if s.hooks["on_stranded_call"] != nil {
			rules.OnStrandedReplyIn(scene, s.onStrandedCall)
		}
		if s.hooks["on_stranded"] == nil {
			continue
		}
		rules.OnStrandedIn(scene, func(turn *entity.Turn, _ *pb.Sender, data []byte) error {
			if !scripting(turn) {
				return errScriptingOff
			}
			value, err := fromJSON(data)
			if err == nil {
				_, err = s.call(turn, "on_stranded", starlark.String(turn.Name()), value, reasonValue(turn))
			}
			return err
		})
	}
}
