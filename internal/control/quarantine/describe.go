package quarantine

import (
	"fmt"
	"strings"

	"github.com/areamesh/areamesh/schemas"
)

// DescribeHang says in a few words what hung, such as "timer hoot of owl 7".
func DescribeHang(hang *schemas.Hang) string {
	if hang.GetEntity() == 0 {
		return hookText(hang.GetHook())
	}
	return fmt.Sprintf("%s of %s %d", hookText(hang.GetHook()), hang.GetHook().GetType(), hang.GetEntity())
}

// DescribeScope says in a few words where a quarantine's hooks fail, such as "every owl, crow".
func DescribeScope(q *schemas.Quarantine) string {
	if !q.GetWholeType() && len(q.GetHangs()) > 0 {
		return fmt.Sprintf("%s %d", q.Hangs[0].GetHook().GetType(), q.Hangs[0].Entity)
	}
	var types []string
	listed := map[string]bool{}
	for _, hook := range q.GetHooks() {
		if hook.Type == "" {
			return "every use"
		}
		if !listed[hook.Type] {
			listed[hook.Type] = true
			types = append(types, hook.Type)
		}
	}
	return "every " + strings.Join(types, ", ")
}

func hookText(hook *schemas.HookName) string {
	return strings.TrimSpace(hook.GetHook() + " " + hook.GetName())
}
