package entity

import "slices"

// OptionalPart lists what a part of a game has declared, if that part gives way to later declarations.
type OptionalPart struct {
	Types, Records []string
	// Requests are those of players' characters.
	Requests []string
}

// FreeType makes a name free again if an optional part has it. That part then loses
// all of its requests. Its other declarations stay, since its hooks may use them.
func (r *Rules) FreeType(name string) {
	if r.withdraw(func(part OptionalPart) bool { return slices.Contains(part.Types, name) }) {
		delete(r.Types, name)
		r.forgetFunctions(func(hook HookName) bool { return hook.Type == name })
		r.editOptional(func(part *OptionalPart) { part.Types = without(part.Types, name) })
	}
}

// FreeRecord is [Rules.FreeType] for a record.
func (r *Rules) FreeRecord(name string) {
	if r.withdraw(func(part OptionalPart) bool { return slices.Contains(part.Records, name) }) {
		delete(r.Records, name)
		r.editOptional(func(part *OptionalPart) { part.Records = without(part.Records, name) })
	}
}

// FreeRequests is [Rules.FreeType] for the requests whose names are wanted.
func (r *Rules) FreeRequests(wanted func(name string) bool) {
	r.withdraw(func(part OptionalPart) bool { return slices.ContainsFunc(part.Requests, wanted) })
}

// withdraw removes the requests of the parts that are in the way, and reports whether any was.
func (r *Rules) withdraw(inTheWay func(OptionalPart) bool) (found bool) {
	r.editOptional(func(part *OptionalPart) {
		if !inTheWay(*part) {
			return
		}
		found = true
		for _, name := range part.Requests {
			delete(r.Types[PlayerType].Requests, name)
			delete(r.Types[PlayerType].Fleeting, name)
			r.forgetFunctions(func(hook HookName) bool { return hook == HookName{PlayerType, "request", name} })
		}
		part.Requests = nil
	})
	return found
}

// editOptional and forgetFunctions copy their lists first, since clones of the rules share them.
func (r *Rules) editOptional(edit func(*OptionalPart)) {
	r.Optional = slices.Clone(r.Optional)
	for i := range r.Optional {
		edit(&r.Optional[i])
	}
}

func (r *Rules) forgetFunctions(of func(HookName) bool) {
	r.Functions = slices.DeleteFunc(slices.Clone(r.Functions), func(f Function) bool { return of(f.HookName) })
}

func without(names []string, name string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(other string) bool { return other == name })
}
