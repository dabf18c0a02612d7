package saga

import (
	"fmt"
	"slices"
	"strings"
)

// Style is a way of sequencing a saga.
type Style string

// The styles.
const (
	Choreography  Style = "choreography"
	Orchestration Style = "orchestration"
	Temporal      Style = "temporal"
)

// Styles lists every Style.
var Styles = []Style{Choreography, Orchestration, Temporal}

// UnmarshalText implements encoding.TextUnmarshaler.
func (s *Style) UnmarshalText(text []byte) error {
	*s = Style(strings.ToLower(strings.TrimSpace(string(text))))
	if !slices.Contains(Styles, *s) {
		return fmt.Errorf("%q is not a style; choose from %v", text, Styles)
	}
	return nil
}
