package command

import (
	"cmp"
	"slices"
	"strings"

	"github.com/alecthomas/kong"

	"orderflow/kit"
	"orderflow/shared/httpapi"
)

// Saga is the flag that chooses among a program's systems.
type Saga struct {
	Saga string `placeholder:"NAME" help:"${sagas}. The default is the first."`
}

// System returns the chosen one.
func (s Saga) System(e *Env) (*kit.System, error) {
	for _, system := range e.Systems {
		if s.Saga == "" || httpapi.Fold(s.Saga) == system.Name {
			return system, nil
		}
	}
	return nil, Usage("--saga: %q is not a saga; choose %s", s.Saga, oneOf(sagaNames(e.Systems)))
}

// StyleOf returns a system's first style if none is chosen, and refuses one that it does not have.
func StyleOf(system *kit.System, chosen kit.Style) (kit.Style, error) {
	styles := system.AllStyles()
	if chosen != "" && !slices.Contains(styles, chosen) {
		return "", Usage("--style: %s has no style %s; choose %s", system.Name, chosen, oneOf(styles))
	}
	return cmp.Or(chosen, styles[0]), nil
}

// OwnFlags lists the systems' Flags, each once.
func OwnFlags(systems []*kit.System) (all kong.Plugins) {
	for _, system := range systems {
		if system.Flags != nil && !slices.Contains(all, system.Flags) {
			all = append(all, system.Flags)
		}
	}
	return all
}

func sagaNames(systems []*kit.System) (names []string) {
	for _, system := range systems {
		names = append(names, system.Name)
	}
	return names
}

func oneOf[Name ~string](names []Name) string {
	var text strings.Builder
	for i, name := range names {
		if i == len(names)-1 && i > 0 {
			text.WriteString(" or ")
		} else if i > 0 {
			text.WriteString(", ")
		}
		text.WriteString(string(name))
	}
	return text.String()
}

// helpVariables put the first system's own words into the help.
func helpVariables(systems []*kit.System) kong.Vars {
	first := systems[0]
	var safeguards []string
	for _, safeguard := range first.Safeguards {
		safeguards = append(safeguards, safeguard.Name)
	}
	return kong.Vars{
		"noun":       first.SubjectNoun(),
		"namespace":  first.DefaultNamespace(),
		"sagas":      oneOf(sagaNames(systems)),
		"styles":     oneOf(first.AllStyles()),
		"processes":  oneOf(first.Declared("").Names()),
		"safeguards": oneOf(safeguards),
	}
}

// hideNeedlessFlags leaves out of the help those that have nothing to choose from.
func hideNeedlessFlags(parser *kong.Kong, systems []*kit.System) error {
	some := func(has func(*kit.System) bool) bool { return slices.ContainsFunc(systems, has) }
	needless := map[string]bool{
		"saga":             len(systems) == 1,
		"style":            !some(func(s *kit.System) bool { return len(s.Styles) > 1 }),
		"temporal-address": !some(func(s *kit.System) bool { return slices.Contains(s.Styles, kit.Temporal) }),
		"without":          !some(func(s *kit.System) bool { return len(s.Safeguards) > 0 }),
	}
	return kong.Visit(parser.Model, func(node kong.Visitable, next kong.Next) error {
		if flag, isFlag := node.(*kong.Flag); isFlag && needless[flag.Name] {
			flag.Hidden = true
		}
		return next(nil)
	})
}
