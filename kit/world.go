package kit

import (
	"fmt"
	"iter"
	"reflect"
	"slices"
	"strings"

	"orderflow/shared/table"
)

// World is the tables of all services and fakes, as an invariant reads them. It is the same whether they are in memory,
// as under verify, or in PostgreSQL, as under audit.
type World struct {
	layout *Layout
	source Source
}

// World returns the one whose rows are in a Source.
func (l *Layout) World(source Source) World { return World{l, source} }

// Tables returns a service's tables. S is the struct that its rules take.
//
//	debit, exists := w.Tables[payer.Books]("payer").Debits.Get(id)
func (w World) Tables[S any](service string) *S {
	return w.source.State(w.find(TablesOf[S](service))).Value.(*S)
}

// Each yields the id and the rows of each subject that has a row in a service's tables. It is for System.Overall, and
// reads them from the same moment as Tables does.
func (w World) Each[S any](service string) iter.Seq2[string, *S] {
	at := w.find(TablesOf[S](service))
	return func(yield func(string, *S) bool) {
		w.source.Each(at, func(id string, state *table.State) bool { return yield(id, state.Value.(*S)) })
	}
}

// Has says whether a service's tables can be read. They cannot if it is a fake that a deployment lacks, if the style
// has no such service or, in System.Describe, if its database did not answer. A name that the System does not have at
// all is a mistake.
func (w World) Has(service string) bool {
	at := slices.IndexFunc(w.layout.Tables, func(t Tables) bool { return t.Service == service })
	if at < 0 {
		w.checkName(service)
	}
	return at >= 0 && w.source.State(at) != nil
}

func (w World) checkName(service string) {
	if names := w.layout.allNames(); !slices.Contains(names, service) {
		panic(fmt.Errorf("there is no service or fake %q; choose from %s", service, strings.Join(names, ", ")))
	}
}

func (w World) find(wanted Tables) int {
	at := slices.Index(w.layout.Tables, wanted)
	if at < 0 {
		w.checkName(wanted.Service)
		panic(fmt.Errorf("%s has no tables %s here. If no rule takes them, list them in System.Tables; "+
			"if it is a fake, ask World.Has first", wanted.Service, wanted.Declaration))
	}
	return at
}

// Tables names one struct of tables in one service.
type Tables struct {
	Service     string
	Declaration *table.Declaration
}

// TablesOf is for System.Tables. S is a struct of service.Rows, with the tags that a rule's would have.
func TablesOf[S any](service string) Tables {
	declaration, err := table.Declare(reflect.TypeFor[*S]())
	if err != nil {
		panic(err)
	}
	return Tables{service, declaration}
}

// Source is where a World's rows come from. Its methods take a place in Layout.Tables.
type Source interface {
	State(at int) *table.State
	Each(at int, yield func(id string, state *table.State) bool)
}

// States is a Source whose rows are at hand.
type States []*table.State

// State implements Source.
func (s States) State(at int) *table.State { return s[at] }

// Each implements Source.
func (s States) Each(at int, yield func(string, *table.State) bool) {
	for _, id := range s[at].Subjects() {
		if !yield(id, s[at].Only(id)) {
			return
		}
	}
}

// Subjects lists those that have a row, sorted.
func (s States) Subjects() (all []string) {
	for _, state := range s {
		if state != nil {
			all = append(all, state.Subjects()...)
		}
	}
	slices.Sort(all)
	return slices.Compact(all)
}

// Only returns the rows that System.Always gets.
func (s States) Only(id string) States {
	views := make(States, len(s))
	for i, state := range s {
		if state != nil {
			views[i] = state.Only(id)
		}
	}
	return views
}

// Spanning returns the rows as System.Overall gets them.
func (s States) Spanning() Source { return spanning{s} }

type spanning struct{ States }

func (s spanning) State(at int) *table.State { return s.States[at].Shared() }
