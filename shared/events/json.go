package events

import (
	jsonv1 "encoding/json"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"math/big"
	"reflect"
	"regexp"
	"strings"
	"time"
)

// Format is the JSON format of events, requests and stored columns. It has the options of encoding/json's first
// version, so a value is stored as every release has stored it, and a field's name may come in any letter case.
var Format = jsonv1.DefaultOptionsV1()

// unambiguous is Format for what others send us. It refuses a repeated name and half of a surrogate pair.
var unambiguous = json.JoinOptions(Format, jsonv1.ReportErrorsWithLegacySemantics(false),
	jsontext.AllowDuplicateNames(false), jsontext.AllowInvalidUTF8(false))

// Decode reads JSON that came from outside. A value that does not fit its field gives a *FieldError, whose
// Field is empty if the whole value is at fault.
func Decode[T any](text []byte, options ...json.Options) (value T, _ error) {
	options = append([]json.Options{unambiguous}, options...)
	err := json.Unmarshal(text, &value, options...)
	if misfit, ok := errors.AsType[*json.SemanticError](err); ok && misfit.JSONKind == jsontext.KindNumber {
		value = *new(T)
		err = json.Unmarshal(plainIntegers(text), &value, options...)
	}
	if misfit, ok := errors.AsType[*json.SemanticError](err); ok {
		return value, &FieldError{Field: fieldAt(misfit.JSONPointer), Problem: problemWith(misfit)}
	}
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok && errors.Is(err, jsontext.ErrDuplicateName) {
		return value, Invalid(fieldAt(syntax.JSONPointer), "is given twice")
	}
	return value, err
}

// fieldAt writes the pointer /items/0/quantity as items[0].quantity.
func fieldAt(pointer jsontext.Pointer) string {
	var field strings.Builder
	for token := range pointer.Tokens() {
		if token != "" && strings.Trim(token, "0123456789") == "" {
			field.WriteString("[" + token + "]")
		} else {
			field.WriteString("." + token)
		}
	}
	return strings.TrimPrefix(field.String(), ".")
}

var kindNames = map[jsontext.Kind]string{
	jsontext.KindString: "a string", jsontext.KindNumber: "a number", jsontext.KindNull: "null",
	jsontext.KindTrue: "a boolean", jsontext.KindFalse: "a boolean",
	jsontext.KindBeginArray: "an array", jsontext.KindBeginObject: "an object",
}

// problemWith repeats no text of the sender's, which may be a customer's data and would reach the log.
func problemWith(misfit *json.SemanticError) string {
	if errors.Is(misfit, json.ErrUnknownName) {
		return "is an unknown field"
	}
	wanted, got := nameOf(misfit.GoType), kindNames[misfit.JSONKind]
	if misfit.JSONKind == jsontext.KindNumber && len(misfit.JSONValue) > 0 {
		got = string(misfit.JSONValue)
	}
	if wanted == "" || got == "" || wanted == got {
		return "is not valid"
	}
	return "must be " + wanted + ", not " + got
}

// nameOf says what JSON a Go type takes, or returns "" if only the type itself knows.
func nameOf(t reflect.Type) string {
	switch {
	case t == reflect.TypeFor[time.Time]():
		return "a time in the form 2027-01-02T10:00:00Z"
	case t == nil || decodesItself(t):
		return ""
	case reflect.Zero(t).CanInt() || reflect.Zero(t).CanUint():
		return "a whole number that fits " + t.Kind().String()
	case reflect.Zero(t).CanFloat():
		return "a number"
	}
	return map[reflect.Kind]string{
		reflect.String: "a string", reflect.Bool: "a boolean", reflect.Slice: "an array", reflect.Array: "an array",
		reflect.Struct: "an object", reflect.Map: "an object",
	}[t.Kind()]
}

var (
	stringOrNumber = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|-?[0-9][0-9.eE+-]*`)
	smallDecimal   = regexp.MustCompile(`^-?(?:0|[1-9][0-9]{0,18})(?:\.[0-9]{1,30})?(?:[eE][+-]?[0-9]{1,2})?$`)
)

// plainIntegers writes 2.0 and 2e0 as 2. JSON has one type of number, but Go reads only the last as an integer.
func plainIntegers(text []byte) []byte {
	return stringOrNumber.ReplaceAllFunc(text, func(token []byte) []byte {
		if !smallDecimal.Match(token) {
			return token
		}
		if n, ok := new(big.Rat).SetString(string(token)); ok && n.IsInt() && n.Num().IsInt64() {
			return []byte(n.Num().String())
		}
		return token
	})
}
