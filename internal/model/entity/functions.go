package entity

import (
	"reflect"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"unsafe"
)

// HookName says which hook of which type is meant, in the words of a host's log.
type HookName struct {
	// Type is empty for a hook that any type may run.
	Type string
	// Name is that of the timer, request, message or claim, if the hook is one of those.
	Hook, Name string
}

// These stand in for a request's name in the hooks that judge what a client asks for.
const (
	AnyRequestName = "of any kind"
	TravelName     = "to travel"
	RoomActionName = "of a room's owner"
)

// Function is a Go function that the game has given to a hook.
type Function struct {
	HookName
	// Symbol is its name in a stack trace, and Place the file and line where it starts.
	Symbol, Place string
	// closure tells apart the closures that one function literal has made.
	closure unsafe.Pointer
	// method is set for a method value, which is a new closure each time that it is written.
	method bool
}

// NoteFunction lists a function among those that a hook calls. It ignores one that is nil.
func NoteFunction[F any](r *Rules, hook HookName, function F) {
	code := runtime.FuncForPC(reflect.ValueOf(function).Pointer())
	if code == nil {
		return
	}
	// A func value is a pointer to its closure, and reflect gives only the code.
	f := Function{HookName: hook, closure: *(*unsafe.Pointer)(unsafe.Pointer(&function))}
	f.Symbol, f.method = strings.CutSuffix(code.Name(), "-fm")
	if !f.method {
		file, line := code.FileLine(code.Entry())
		f.Place = file + ":" + strconv.Itoa(line)
	}
	// Clones of the rules share the list so far.
	r.Functions = append(slices.Clip(r.Functions), f)
}

// FunctionsOf returns the functions that a hook calls, in order.
func (r *Rules) FunctionsOf(hook HookName) (functions []Function) {
	for _, f := range r.Functions {
		if f.Hook == hook.Hook && f.Name == hook.Name && (f.Type == hook.Type || f.Type == "") {
			functions = append(functions, f)
		}
	}
	return functions
}

// HooksThatCall returns every hook that has been given a function.
func (r *Rules) HooksThatCall(f Function) (hooks []HookName) {
	for _, other := range r.Functions {
		if f.isSameAs(other) && !slices.Contains(hooks, other.HookName) {
			hooks = append(hooks, other.HookName)
		}
	}
	return hooks
}

// isSameAs counts two closures of one literal as one function if they serve the same hook, as those of a
// helper that furnishes many types do. A wrapper around many different requests does not make them one.
func (f Function) isSameAs(other Function) bool {
	if f.method {
		return other.method && f.Symbol == other.Symbol
	}
	return f.closure == other.closure || f.Place == other.Place && f.Hook == other.Hook && f.Name == other.Name
}

// WithFitsThrough returns a clone of the rules, in which every check of a value by a trait's Go type goes through call.
// Such a check is game code if the type has an UnmarshalJSON of its own.
func (r *Rules) WithFitsThrough(call func(trait string, check func() error) error) *Rules {
	wrap := func(d *Declaration) *Declaration {
		if d.Fits == nil {
			return d
		}
		wrapped := *d
		wrapped.Fits = func(value []byte) error { return call(d.Name, func() error { return d.Fits(value) }) }
		return &wrapped
	}
	clone := r.Clone()
	for name, d := range clone.Traits {
		clone.Traits[name] = wrap(d)
	}
	for _, kind := range clone.Types {
		for i, d := range kind.Traits {
			kind.Traits[i] = wrap(d)
		}
	}
	return clone
}
