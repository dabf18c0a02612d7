// Package payee is the payee's bank. It has each transfer screened by an outside agency, and then credits it or
// bounces it.
package payee

import (
	"context"
	"embed"
	"net/http"
	"time"

	"orderflow/shared/httpapi"
	"orderflow/shared/service"

	"transfer/contract"
)

//go:embed migrations
var migrations embed.FS

// Service declares payee. agency is the client of the screening agency.
func Service(agency httpapi.Client) service.Service {
	screen := func(ctx context.Context, _ *Books, e contract.Debited) (Verdict, error) {
		ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
		defer cancel()
		return httpapi.Call[Verdict](ctx, agency, httpapi.Request{
			Method: http.MethodPost, Path: "/screenings", Body: question{Reference: e.ID, Name: e.To},
		})
	}
	return service.Service{
		Name: "payee", Purpose: "screens, then credits or bounces", Migrations: migrations,
		Calls: []string{"screening"},
		Handlers: []service.Handler{
			service.Call(screen).Rule("credit", (*Books).credit, contract.Credited{}, contract.Bounced{}).
				Locks[Balance](func(_ *Books, e contract.Debited) []string { return []string{e.To} }),
		},
	}
}

// question is what the agency takes. It charges one fee for each Reference, however often that is sent.
type question struct {
	Reference string `json:"reference"`
	Name      string `json:"name"`
}

// Verdict is what the agency answers.
type Verdict struct {
	Cleared bool `json:"cleared"`
}
