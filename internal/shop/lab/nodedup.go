package lab

import (
	"context"
	"crypto/rand"
	"encoding/json/v2"

	"github.com/ThreeDotsLabs/watermill/message"

	"orderflow/services/billing"
	"orderflow/shared/events"
	"orderflow/shared/httpapi"
	"orderflow/shared/runner"
	"orderflow/shared/work"
)

// forgetfulBilling is the real billing with its three memories taken away. DO NOT COPY.
func forgetfulBilling(ctx context.Context, p *process) error {
	svc := billing.Service(freshKeys{p.Gateway})
	for i, handler := range svc.Handlers { // defeats the look for an earlier payment
		svc.Handlers[i].Call = func(ctx context.Context, _ any, event events.Event) (work.Answer, error) {
			return handler.Call(ctx, &billing.Books{}, event)
		}
	}
	return runner.Run(ctx, svc, runner.Config{
		HTTP:        httpapi.Config{Listen: p.listen, Sandbox: true},
		DatabaseURL: p.Parts["billing"].DatabaseURL,
		Topology:    p.Topology,
		Transport:   freshIDs{p.broker},
	})
}

// freshIDs defeats the inbox.
type freshIDs struct{ runner.Transport }

func (t freshIDs) Subscriber() message.Subscriber {
	renaming, _ := message.MessageTransformSubscriberDecorator(func(msg *message.Message) { // cannot fail
		envelope, _ := events.Open(msg.Payload)
		envelope.ID = rand.Text()
		msg.Payload, _ = json.Marshal(envelope)
	})(t.Transport.Subscriber())
	return renaming
}

// freshKeys defeats the gateway's idempotency.
type freshKeys struct{ billing.Gateway }

func (g freshKeys) Charge(ctx context.Context, _ string, charge billing.Charge) (billing.Answer, error) {
	return g.Gateway.Charge(ctx, rand.Text(), charge)
}
