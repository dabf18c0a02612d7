package events

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// FieldError names the field at fault in an event or a request.
type FieldError struct {
	Field   string
	Problem string
}

func (e *FieldError) Error() string { return strings.TrimSpace(e.Field + " " + e.Problem) }

// Invalid returns a FieldError.
func Invalid(field, format string, args ...any) error {
	return &FieldError{Field: field, Problem: fmt.Sprintf(format, args...)}
}

// CheckText accepts required text of at most limit characters, on one line or several.
func CheckText(field, text string, limit int) error {
	switch {
	case text == "":
		return Invalid(field, "is required")
	case !utf8.ValidString(text):
		return Invalid(field, "is not UTF-8")
	case utf8.RuneCountInString(text) > limit:
		return Invalid(field, "is longer than %d characters", limit)
	}
	for _, r := range text {
		if unicode.IsControl(r) && r != '\n' && r != '\t' {
			return Invalid(field, "contains the control character %U", r)
		}
	}
	return nil
}

// CheckLine is CheckText for a single line.
func CheckLine(field, text string, limit int) error {
	if strings.Contains(text, "\n") {
		return Invalid(field, "must be one line")
	}
	return CheckText(field, text, limit)
}

// CheckRange accepts a number from low to high, both included.
func CheckRange(field string, n, low, high int64) error {
	if n < low || n > high {
		return Invalid(field, "must be from %d to %d", low, high)
	}
	return nil
}
