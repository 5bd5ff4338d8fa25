package script

import (
	"reflect"
	"slices"
	"strconv"

	"go.starlark.net/syntax"
)

// instrument routes every operation whose cost depends on a value's size through a meter.
// The interpreter counts each as one step, though one step can allocate a gigabyte.
func instrument(file *syntax.File) { new(rewriter).children(file) }

type rewriter struct{ temporaries int }

// children rewrites what a node holds. The library's walker cannot replace a node, hence reflection.
func (r *rewriter) children(node syntax.Node) {
	fields := reflect.ValueOf(node).Elem()
	for i := range fields.NumField() {
		if !fields.Type().Field(i).IsExported() {
			continue
		}
		switch field := fields.Field(i).Addr().Interface().(type) {
		case *syntax.Expr:
			*field = r.expression(*field)
		case *[]syntax.Expr:
			for j, e := range *field {
				(*field)[j] = r.expression(e)
			}
		case *[]syntax.Node:
			for _, clause := range *field {
				r.children(clause)
			}
		case *[]syntax.Stmt:
			var rewritten []syntax.Stmt
			for _, s := range *field {
				rewritten = append(rewritten, r.statement(s)...)
			}
			*field = rewritten
		}
	}
}

func (r *rewriter) expression(e syntax.Expr) syntax.Expr {
	if e == nil {
		return nil
	}
	r.children(e)
	switch e := e.(type) {
	case *syntax.BinaryExpr:
		// EQ is a keyword argument or a parameter's default.
		if !slices.Contains([]syntax.Token{syntax.AND, syntax.OR, syntax.EQ}, e.Op) {
			return metered(meterBinary, e.OpPos, token(e.Op, e.OpPos), e.X, e.Y)
		}
	case *syntax.UnaryExpr:
		if _, literal := e.X.(*syntax.Literal); !literal && (e.Op == syntax.MINUS || e.Op == syntax.TILDE) {
			e.X = metered(meterValue, e.OpPos, e.X)
		}
	case *syntax.CallExpr:
		e.Fn = metered(meterCallee, e.Lparen, e.Fn)
		for _, argument := range e.Args {
			if spread, ok := argument.(*syntax.UnaryExpr); ok && (spread.Op == syntax.STAR || spread.Op == syntax.STARSTAR) {
				spread.X = metered(meterValue, spread.OpPos, spread.X)
			}
		}
	case *syntax.IndexExpr:
		e.Y = metered(meterValue, e.Lbrack, e.Y)
	case *syntax.DictEntry:
		e.Key = metered(meterValue, e.Colon, e.Key)
	case *syntax.SliceExpr:
		return metered(meterValue, e.Lbrack, e)
	}
	return e
}

func (r *rewriter) statement(s syntax.Stmt) (rewritten []syntax.Stmt) {
	r.children(s)
	if loop, ok := s.(*syntax.WhileStmt); ok {
		// The call changes nothing, but gives even an empty loop a line for the budget's error to name.
		loop.Cond = metered(meterCallee, loop.While, loop.Cond)
	}
	assign, ok := s.(*syntax.AssignStmt)
	if !ok || assign.Op == syntax.EQ {
		return []syntax.Stmt{s}
	}
	// x += y becomes x += meter(x, y). For x[i], temporaries keep x and i from being evaluated twice.
	at := assign.OpPos
	keep := func(e syntax.Expr) (first, second syntax.Expr) {
		r.temporaries++
		name := "$" + strconv.Itoa(r.temporaries)
		rewritten = append(rewritten, &syntax.AssignStmt{OpPos: at, Op: syntax.EQ, LHS: identifier(name, at), RHS: e})
		return identifier(name, at), identifier(name, at)
	}
	for parens, ok := assign.LHS.(*syntax.ParenExpr); ok; parens, ok = assign.LHS.(*syntax.ParenExpr) {
		assign.LHS = parens.X
	}
	var current syntax.Expr
	switch target := assign.LHS.(type) {
	case *syntax.Ident:
		current = identifier(target.Name, target.NamePos)
	case *syntax.IndexExpr:
		again := *target
		target.X, again.X = keep(target.X)
		target.Y, again.Y = keep(target.Y)
		current = &again
	default:
		// No value has a field that can be set.
		current = identifier("None", at)
	}
	assign.RHS = metered(meterUpdate, at, token(assign.Op-syntax.PLUS_EQ+syntax.PLUS, at), current, assign.RHS)
	return append(rewritten, s)
}

func identifier(name string, at syntax.Position) syntax.Expr {
	return &syntax.Ident{Name: name, NamePos: at}
}

func token(op syntax.Token, at syntax.Position) syntax.Expr {
	return &syntax.Literal{Token: syntax.INT, TokenPos: at, Value: int64(op)}
}

func metered(meter string, at syntax.Position, arguments ...syntax.Expr) syntax.Expr {
	return &syntax.CallExpr{Fn: identifier(meter, at), Lparen: at, Args: arguments, Rparen: at}
}
