package script

import (
	"fmt"
	"slices"
	"strings"

	"go.starlark.net/starlark"
	"go.starlark.net/syntax"
)

const (
	// stepBudget is what one hook may spend. An element that it makes or walks is a step, too.
	stepBudget   = 100_000
	bytesPerStep = 16
	maxDepth     = 32
)

var errBudget = fmt.Errorf("over the budget of %d steps", stepBudget)

// A meter is a built-in function that charges for an operation before it is done. [instrument] puts calls of
// them into a script, under names that no script can spell.
const (
	// meterBinary(op, x, y) returns x op y.
	meterBinary = "$binary"
	// meterUpdate(op, x, y) returns y, for x op= y.
	meterUpdate = "$update"
	// meterCallee(f) returns f, wrapped if it is a built-in so that it charges for its work.
	meterCallee = "$callee"
	// meterValue(x) returns x, having charged for its size.
	meterValue = "$value"
)

var meters = starlark.StringDict{
	meterValue: meter(func(t *starlark.Thread, args starlark.Tuple) (starlark.Value, error) {
		return args[0], charge(t, weigh(args[0]))
	}),
	meterCallee: meter(func(_ *starlark.Thread, args starlark.Tuple) (starlark.Value, error) {
		return meterBuiltin(args[0]), nil
	}),
	meterUpdate: meter(func(t *starlark.Thread, args starlark.Tuple) (starlark.Value, error) {
		if _, inPlace := args[1].(*starlark.List); inPlace && operator(args[0]) == syntax.PLUS {
			return args[2], charge(t, weigh(args[2]))
		}
		return args[2], charge(t, binaryCost(operator(args[0]), args[1], args[2]))
	}),
	meterBinary: meter(func(t *starlark.Thread, args starlark.Tuple) (starlark.Value, error) {
		op, x, y := operator(args[0]), args[1], args[2]
		if err := charge(t, binaryCost(op, x, y)); err != nil {
			return nil, err
		}
		switch op {
		case syntax.EQL, syntax.NEQ, syntax.LT, syntax.LE, syntax.GT, syntax.GE:
			holds, err := starlark.Compare(op, x, y)
			return starlark.Bool(holds), err
		}
		return starlark.Binary(op, x, y)
	}),
}

func meter(run func(*starlark.Thread, starlark.Tuple) (starlark.Value, error)) starlark.Value {
	return starlark.NewBuiltin("meter", func(t *starlark.Thread, _ *starlark.Builtin, args starlark.Tuple, _ []starlark.Tuple) (starlark.Value, error) {
		return run(t, args)
	})
}

func operator(v starlark.Value) syntax.Token {
	n, _ := starlark.AsInt32(v)
	return syntax.Token(n)
}

// charge adds to the steps that a hook has spent, and fails once they reach the budget.
func charge(t *starlark.Thread, steps int64) error {
	t.Steps += uint64(steps)
	if t.Steps >= stepBudget {
		return errBudget
	}
	return nil
}

// weigh returns the steps that it takes to walk a value, counting a shared part each time it is met.
// It stops at the budget.
func weigh(v starlark.Value) int64 { return weigher{}.add(0, v, 0) }

// weighFreezing is weigh for Freeze, which unlike any other operation also walks what functions and methods hold.
func weighFreezing(v starlark.Value) int64 { return weigher{opensFunctions: true}.add(0, v, 0) }

type weigher struct{ opensFunctions bool }

func (s weigher) add(sum int64, v starlark.Value, depth int) int64 {
	if depth > maxDepth {
		return stepBudget
	}
	switch v := v.(type) {
	case starlark.String:
		sum += int64(len(v) / bytesPerStep)
	case starlark.Bytes:
		sum += int64(len(v) / bytesPerStep)
	case starlark.Int:
		if _, small := v.Int64(); !small {
			sum += int64(v.BigInt().BitLen() / 64)
		}
	case starlark.Callable:
		if s.opensFunctions {
			sum = s.add(sum, heldBy(v), depth)
		}
	case *starlark.Dict:
		for key, value := range v.Entries() {
			sum = s.add(s.add(sum+1, key, depth+1), value, depth+1)
			if sum >= stepBudget {
				break
			}
		}
	case starlark.Iterable:
		for element := range starlark.Elements(v) {
			sum = s.add(sum+1, element, depth+1)
			if sum >= stepBudget {
				break
			}
		}
	}
	return min(sum, stepBudget)
}

// heldBy returns a function's defaults and free variables, or a method's receiver. Any may be nil.
func heldBy(callable starlark.Callable) (held starlark.Tuple) {
	switch f := callable.(type) {
	case *starlark.Function:
		for i := range f.NumParams() {
			held = append(held, f.ParamDefault(i))
		}
		for i := range f.NumFreeVars() {
			_, value := f.FreeVar(i)
			held = append(held, value)
		}
	case *starlark.Builtin:
		held = append(held, f.Receiver())
	}
	return held
}

func binaryCost(op syntax.Token, x, y starlark.Value) int64 {
	_, xInt := x.(starlark.Int)
	_, yInt := y.(starlark.Int)
	switch text, isText := x.(starlark.String); {
	case xInt && yInt:
		return (weigh(x)+1)*(weigh(y)+1) - 1
	case op == syntax.STAR && xInt:
		return repeatCost(y, x.(starlark.Int))
	case op == syntax.STAR && yInt:
		return repeatCost(x, y.(starlark.Int))
	case op == syntax.PERCENT && isText:
		return weigh(x) + int64(1+strings.Count(string(text), "%("))*weigh(y)
	case (op == syntax.IN || op == syntax.NOT_IN) && (y.Type() == "dict" || y.Type() == "set" || y.Type() == "range"):
		return weigh(x)
	}
	return weigh(x) + weigh(y)
}

func repeatCost(sequence starlark.Value, count starlark.Int) int64 {
	length := max(0, starlark.Len(sequence))
	steps := float64(length) * max(0, float64(count.Float()))
	if length == 0 {
		return 0
	} else if sequence.Type() == "string" || sequence.Type() == "bytes" {
		steps /= bytesPerStep
	}
	return int64(min(steps, stepBudget))
}

// meterBuiltin returns a built-in function or method that pays for its work, and any other value as it is.
func meterBuiltin(v starlark.Value) starlark.Value {
	builtin, ok := v.(*starlark.Builtin)
	if !ok || slices.Contains([]string{"len", "type", "bool", "range", "append"}, builtin.Name()) {
		return v
	}
	return starlark.NewBuiltin(builtin.Name(), func(t *starlark.Thread, _ *starlark.Builtin, args starlark.Tuple, named []starlark.Tuple) (starlark.Value, error) {
		if err := charge(t, callCost(builtin, args, named)); err != nil {
			return nil, err
		}
		named = slices.Clone(named)
		for i, pair := range named {
			if pair[0] == starlark.String("key") && slices.Contains([]string{"min", "max", "sorted"}, builtin.Name()) {
				named[i] = starlark.Tuple{pair[0], meterKey(pair[1])}
			}
		}
		if builtin.Name() == "sorted" && len(args) > 1 {
			args = append(starlark.Tuple{args[0], meterKey(args[1])}, args[2:]...)
		}
		result, err := builtin.CallInternal(t, args, named)
		if list, made := result.(*starlark.List); made && err == nil && !isLookup(builtin) {
			err = charge(t, int64(list.Len()))
		}
		return result, err
	})
}

// meterKey makes the key function of a sort pay for its results. The library compares those itself, where no meter sees it.
func meterKey(key starlark.Value) starlark.Value {
	if _, callable := key.(starlark.Callable); !callable {
		return key
	}
	key = meterBuiltin(key)
	return meter(func(t *starlark.Thread, args starlark.Tuple) (starlark.Value, error) {
		result, err := starlark.Call(t, key, args, nil)
		if err != nil {
			return nil, err
		}
		return result, charge(t, weigh(result))
	})
}

// isLookup is true of methods that touch one element, however many there are.
func isLookup(b *starlark.Builtin) bool {
	return slices.Contains([]string{"get", "pop", "setdefault", "add", "discard", "extend"}, b.Name())
}

func callCost(b *starlark.Builtin, args starlark.Tuple, named []starlark.Tuple) int64 {
	cost := weigh(args)
	for _, pair := range named {
		cost = weigher{}.add(cost, pair, 0)
	}
	receiver := b.Receiver()
	text, isText := receiver.(starlark.String)
	switch name := b.Name(); {
	case name == "int":
		cost *= cost
	case isText && name == "format":
		cost *= int64(1 + strings.Count(string(text), "{"))
	case isText && name == "join":
		cost += cost * int64(len(text)) / bytesPerStep
	case isText && name == "replace" && len(args) > 1:
		old, _ := starlark.AsString(args[0])
		cost += int64(strings.Count(string(text), old)) * int64(max(0, starlark.Len(args[1]))) / bytesPerStep
	}
	if receiver != nil && !isLookup(b) {
		cost += weigh(receiver)
	}
	return cost
}
