package apitest

import (
	"fmt"
	"go/constant"
	"go/types"
	"iter"
	"reflect"
	"slices"
	"strings"
)

func isInternal(path string) bool { return strings.Contains(path+"/", "/internal/") }

// describer lists one package. It leaves out what no caller can depend on, such as parameters' names.
type describer struct {
	pkg   *types.Package
	lines []string
}

func describe(pkg *types.Package) []string {
	d := &describer{pkg: pkg}
	for _, name := range pkg.Scope().Names() {
		object := pkg.Scope().Lookup(name)
		if !object.Exported() {
			continue
		}
		switch object := object.(type) {
		case *types.Const:
			value := object.Val().ExactString()
			if object.Val().Kind() == constant.Float {
				nearest, _ := constant.Float64Val(object.Val())
				value = fmt.Sprint(nearest)
			}
			d.add(name, "const %s = %s", d.spell(object.Type()), value)
		case *types.Var:
			d.add(name, "var %s", d.spell(object.Type()))
		case *types.Func:
			d.add(name, "func%s", d.signature(object.Signature()))
		case *types.TypeName:
			d.declaration(name, object.Type())
		}
	}
	return d.lines
}

func (d *describer) add(name, format string, args ...any) {
	d.lines = append(d.lines, strings.TrimPrefix(d.pkg.Path(), module)+" "+name+" "+fmt.Sprintf(format, args...))
}

func (d *describer) declaration(name string, t types.Type) {
	t = types.Unalias(t)
	named, ok := t.(*types.Named)
	// An alias of an internal type is that type's only public name, so it is listed as the type.
	if !ok || named.Obj().Pkg() == nil || named.Obj().Pkg() != d.pkg && !isInternal(named.Obj().Pkg().Path()) {
		d.add(name, "type = %s", d.spell(t))
		return
	}
	kind := "struct"
	if _, ok := t.Underlying().(*types.Struct); !ok {
		kind = d.spell(t.Underlying())
	}
	d.add(name, "type%s %s", d.typeParameters(named.TypeParams()), kind)
	d.fields(name, t, t, map[types.Type]bool{})

	onValue := types.NewMethodSet(t)
	for _, set := range []*types.MethodSet{onValue, types.NewMethodSet(types.NewPointer(t))} {
		for selection := range set.Methods() {
			switch method := selection.Obj().(*types.Func); {
			case !method.Exported():
			case set == onValue:
				d.add(name+"."+method.Name(), "method%s", d.signature(method.Signature()))
			case onValue.Lookup(nil, method.Name()) == nil:
				d.add(name+"."+method.Name(), "pointer method%s", d.signature(method.Signature()))
			}
		}
	}
}

// fields lists those of t that can be selected on outer, which is t or embeds it.
func (d *describer) fields(name string, outer, t types.Type, seen map[types.Type]bool) {
	if pointer, ok := t.(*types.Pointer); ok {
		t = pointer.Elem()
	}
	s, ok := t.Underlying().(*types.Struct)
	if !ok || seen[t] {
		return
	}
	seen[t] = true
	for i := range s.NumFields() {
		field := s.Field(i)
		if selected, _, _ := types.LookupFieldOrMethod(outer, true, nil, field.Name()); field.Exported() && selected == field {
			kind := "field"
			if t != outer {
				// A composite literal cannot name a promoted field.
				kind = "promoted field"
			}
			line := kind + " " + d.spell(field.Type())
			if key, ok := reflect.StructTag(s.Tag(i)).Lookup("json"); ok {
				line += " json:" + key
			}
			d.add(name+"."+field.Name(), "%s", line)
		}
		if field.Embedded() {
			d.fields(name, outer, field.Type(), seen)
		}
	}
}

func (d *describer) spell(t types.Type) string {
	switch t := t.(type) {
	case *types.Alias:
		if from := t.Obj().Pkg(); from != nil && (isInternal(from.Path()) || !t.Obj().Exported()) {
			return d.spell(t.Rhs())
		}
		return d.reference(t.Obj(), t.TypeArgs())
	case *types.Named:
		return d.reference(t.Obj(), t.TypeArgs())
	case *types.Pointer:
		return "*" + d.spell(t.Elem())
	case *types.Slice:
		return "[]" + d.spell(t.Elem())
	case *types.Map:
		return "map[" + d.spell(t.Key()) + "]" + d.spell(t.Elem())
	case *types.Signature:
		return "func" + d.signature(t)
	case *types.Interface:
		// A new method breaks whoever implements the interface, so all of them share a line.
		methods := slices.Collect(t.Methods())
		if slices.ContainsFunc(methods, func(m *types.Func) bool { return !m.Exported() }) {
			return "sealed interface"
		}
		if t.IsMethodSet() {
			return "interface{" + join(t.Methods(), (*types.Func).Name) + "}"
		}
	}
	return types.TypeString(t, d.qualifier)
}

func (d *describer) reference(name *types.TypeName, arguments *types.TypeList) string {
	text := name.Name()
	if from := d.qualifier(name.Pkg()); from != "" {
		text = from + "." + text
	}
	if arguments.Len() > 0 {
		text += "[" + join(arguments.Types(), d.spell) + "]"
	}
	return text
}

// qualifier does not tell internal packages apart, so that their types may move.
func (d *describer) qualifier(pkg *types.Package) string {
	switch {
	case pkg == nil || pkg == d.pkg:
		return ""
	case isInternal(pkg.Path()):
		return "internal"
	}
	return strings.TrimPrefix(pkg.Path(), module)
}

func (d *describer) signature(s *types.Signature) string {
	typeOf := func(v *types.Var) string {
		if s.Variadic() && v == s.Params().At(s.Params().Len()-1) {
			return "..." + d.spell(v.Type().(*types.Slice).Elem())
		}
		return d.spell(v.Type())
	}
	text := d.typeParameters(s.TypeParams()) + "(" + join(s.Params().Variables(), typeOf) + ")"
	switch results := join(s.Results().Variables(), typeOf); s.Results().Len() {
	case 0:
		return text
	case 1:
		return text + " " + results
	default:
		return text + " (" + results + ")"
	}
}

func (d *describer) typeParameters(list *types.TypeParamList) string {
	if list.Len() == 0 {
		return ""
	}
	return "[" + join(list.TypeParams(), func(p *types.TypeParam) string { return p.Obj().Name() + " " + d.spell(p.Constraint()) }) + "]"
}

func join[T any](items iter.Seq[T], spell func(T) string) string {
	var words []string
	for item := range items {
		words = append(words, spell(item))
	}
	return strings.Join(words, ", ")
}
