package events

import (
	"bytes"
	"encoding"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"reflect"
	"slices"
	"strings"
	"sync"
	"time"
)

// Go decodes a missing field as zero. So if a producer renames a field, a consumer would book an amount of 0.
// This file refuses such a message instead.

// checkRequired names a field that the type has and the JSON lacks, at any depth. Pointers, and fields tagged
// omitempty or omitzero, are optional. The JSON must have been decoded as that type without an error.
func checkRequired(t reflect.Type, text []byte) error {
	decoder := decoders.Get().(*jsontext.Decoder)
	defer decoders.Put(decoder)
	decoder.Reset(bytes.NewBuffer(text), jsontext.AllowDuplicateNames(true)) // decoding has looked for those
	return shapeOf(t).check(decoder)
}

var decoders = sync.Pool{New: func() any { return new(jsontext.Decoder) }}

// shape is what a Go type demands of its JSON.
type shape struct {
	nullable bool
	fields   []field      // of a struct
	element  reflect.Type // of a slice, an array or a map
}

type field struct {
	name     string
	kind     reflect.Type
	optional bool
	depth    int // of embedding
}

func (s *shape) check(decoder *jsontext.Decoder) error {
	opening := decoder.PeekKind()
	if (opening != jsontext.KindBeginObject && opening != jsontext.KindBeginArray) ||
		(s.fields == nil && s.element == nil) {
		err := decoder.SkipValue()
		if opening == jsontext.KindNull && !s.nullable {
			return Invalid(fieldAt(decoder.StackPointer()), "must not be null")
		}
		return err
	}
	if _, err := decoder.ReadToken(); err != nil {
		return err
	}
	present := make([]bool, len(s.fields))
	for next := decoder.PeekKind(); next != jsontext.KindEndObject && next != jsontext.KindEndArray; {
		if err := s.checkMember(decoder, opening == jsontext.KindBeginObject, present); err != nil {
			return err
		}
		next = decoder.PeekKind()
	}
	_, err := decoder.ReadToken()
	for i, f := range s.fields {
		if !present[i] && !f.optional {
			return Invalid(fieldAt(decoder.StackPointer().AppendToken(f.name)), "is missing")
		}
	}
	return err
}

func (s *shape) checkMember(decoder *jsontext.Decoder, named bool, present []bool) error {
	var name jsontext.Token
	if named {
		var err error
		if name, err = decoder.ReadToken(); err != nil {
			return err
		}
	}
	if s.element != nil {
		return shapeOf(s.element).check(decoder)
	}
	i := s.fieldNamed(name.String())
	if i < 0 || (s.fields[i].optional && decoder.PeekKind() == jsontext.KindNull) {
		return decoder.SkipValue()
	}
	present[i] = true
	return shapeOf(s.fields[i].kind).check(decoder)
}

func (s *shape) fieldNamed(name string) int {
	if exact := slices.IndexFunc(s.fields, func(f field) bool { return f.name == name }); exact >= 0 {
		return exact
	}
	return slices.IndexFunc(s.fields, func(f field) bool { return strings.EqualFold(f.name, name) })
}

var shapes sync.Map // from reflect.Type to *shape

func shapeOf(t reflect.Type) *shape {
	if known, ok := shapes.Load(t); ok {
		return known.(*shape)
	}
	s := &shape{}
	switch kind := t.Kind(); {
	case kind == reflect.Pointer:
		*s = *shapeOf(t.Elem())
		s.nullable = true
	case kind == reflect.Interface || decodesItself(t):
		s.nullable = t != reflect.TypeFor[time.Time]()
	case kind == reflect.Slice || kind == reflect.Map || kind == reflect.Array:
		s.nullable, s.element = kind != reflect.Array, t.Elem() // Go writes a nil slice or map as null
	case kind == reflect.Struct:
		s.addFields(t, nil, false)
	}
	shapes.Store(t, s)
	return s
}

// addFields follows encoding/json: an embedded struct's fields are its parent's, unless those hide them.
func (s *shape) addFields(t reflect.Type, parents []reflect.Type, optional bool) {
	for f := range t.Fields() {
		tag := strings.Split(f.Tag.Get("json"), ",")
		inner, isPointer := f.Type, f.Type.Kind() == reflect.Pointer
		if isPointer {
			inner = inner.Elem()
		}
		switch embedded := (f.Anonymous && tag[0] == "") || slices.Contains(tag[1:], "embed"); {
		case f.Tag.Get("json") == "-":
		case embedded && inner.Kind() == reflect.Struct:
			if !slices.Contains(parents, inner) {
				s.addFields(inner, append(parents, t), optional || isPointer)
			}
		case slices.Contains(tag[1:], "embed"): // it collects the members that no field takes
		case f.IsExported() || (f.Anonymous && inner.Kind() == reflect.Struct):
			omitted := slices.Contains(tag[1:], "omitempty") || slices.Contains(tag[1:], "omitzero")
			if tag[0] == "" {
				tag[0] = f.Name
			}
			s.add(field{tag[0], f.Type, optional || isPointer || omitted, len(parents)})
		}
	}
}

func (s *shape) add(f field) {
	switch i := slices.IndexFunc(s.fields, func(other field) bool { return other.name == f.name }); {
	case i < 0:
		s.fields = append(s.fields, f)
	case f.depth < s.fields[i].depth:
		s.fields[i] = f
	case f.depth == s.fields[i].depth: // encoding/json may write neither
		s.fields[i].kind, s.fields[i].optional = reflect.TypeFor[jsontext.Value](), true
	}
}

// decodesItself says whether a type reads its JSON itself, so that its fields say nothing about that.
func decodesItself(t reflect.Type) bool {
	return slices.ContainsFunc([]reflect.Type{
		reflect.TypeFor[json.Unmarshaler](), reflect.TypeFor[json.UnmarshalerFrom](),
		reflect.TypeFor[encoding.TextUnmarshaler](),
	}, reflect.PointerTo(t).Implements)
}
