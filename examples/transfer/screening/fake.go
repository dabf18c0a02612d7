// Package screening is a fake of the outside agency that screens payees. It stands in for the real one in tests, under
// verify and in a local stack.
package screening

import (
	"embed"

	"orderflow/shared/httpapi"
	"orderflow/shared/service"
)

//go:embed migrations
var migrations embed.FS

var screen = service.When("POST /screenings").Rule((*Ledger).screen)

// Fake declares the agency.
func Fake() service.Service {
	return service.Service{
		Name: "screening", Migrations: migrations,
		Triggers: []service.Trigger{screen.Trigger},
		Routes:   func(server *httpapi.Server, store service.Store) { screen.Serve(server, store) },
	}
}

// Ledger counts the fees that the agency has charged for each reference.
type Ledger struct {
	Fees service.Rows[string, int64] `table:"screenings" subject:"reference" column:"fees"`
}

type question struct {
	Reference string `json:"reference"`
	Name      string `json:"name"`
}

func (q question) Subject() string { return q.Reference }

type verdict struct {
	Cleared bool `json:"cleared"`
}

func (l *Ledger) screen(q question) (verdict, service.Outcome) {
	answer := verdict{Cleared: q.Name != "mallory"}
	fees, repeated := l.Fees.Get(q.Reference)
	if repeated {
		return answer, service.Ignored("it has been screened before")
	}
	l.Fees.Put(q.Reference, fees+1)
	return answer, service.Did("screened %s", q.Name)
}
