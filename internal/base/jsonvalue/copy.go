package jsonvalue

import "reflect"

// deepCopy copies a value that encoding/json has filled, and all that it refers to.
func deepCopy[T any](original *T) T {
	value := *original
	detach(reflect.ValueOf(&value).Elem())
	return value
}

// detach makes a variable refer to copies of whatever it refers to.
func detach(v reflect.Value) {
	switch v.Kind() {
	case reflect.Struct:
		for i := range v.NumField() {
			detach(v.Field(i))
		}
	case reflect.Array:
		detachItems(v)
	case reflect.Pointer, reflect.Interface, reflect.Slice, reflect.Map:
		// JSON leaves unexported fields empty, except in a time, whose zone may be shared.
		if v.CanSet() && !v.IsNil() {
			v.Set(copyOfReferred(v))
		}
	}
}

func detachItems(list reflect.Value) {
	if isScalar(list.Type().Elem()) {
		return
	}
	for i := range list.Len() {
		detach(list.Index(i))
	}
}

// copyOfReferred takes a slice, a map, a pointer or an interface that is not nil.
func copyOfReferred(v reflect.Value) reflect.Value {
	switch v.Kind() {
	case reflect.Slice:
		list := reflect.MakeSlice(v.Type(), v.Len(), v.Len())
		reflect.Copy(list, v)
		detachItems(list)
		return list
	case reflect.Map:
		return copyOfMap(v)
	}
	pointer := reflect.New(v.Elem().Type())
	pointer.Elem().Set(v.Elem())
	detach(pointer.Elem())
	if v.Kind() == reflect.Interface {
		return pointer.Elem()
	}
	return pointer
}

func copyOfMap(v reflect.Value) reflect.Value {
	copied := reflect.MakeMapWithSize(v.Type(), v.Len())
	key, item := reflect.New(v.Type().Key()).Elem(), reflect.New(v.Type().Elem()).Elem()
	for entries := v.MapRange(); entries.Next(); {
		key.SetIterKey(entries)
		item.SetIterValue(entries)
		detach(item)
		copied.SetMapIndex(key, item)
	}
	return copied
}
