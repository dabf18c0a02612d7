package flow

import (
	"fmt"
	"io"
	"reflect"
	"slices"
	"strings"

	"github.com/invopop/jsonschema"

	"orderflow/shared/events"
	"orderflow/shared/service"
)

// Document is an AsyncAPI 3 document.
type Document struct {
	AsyncAPI           string               `json:"asyncapi"`
	Info               info                 `json:"info"`
	DefaultContentType string               `json:"defaultContentType"`
	Channels           map[string]channel   `json:"channels"`
	Operations         map[string]operation `json:"operations"`
}

type info struct {
	Title       string `json:"title"`
	Version     string `json:"version"`
	Description string `json:"description"`
}

type channel struct {
	Address  string `json:"address"`
	Messages struct {
		Event struct {
			Name    string             `json:"name"`
			Payload *jsonschema.Schema `json:"payload"`
		} `json:"event"`
	} `json:"messages"`
	Bindings struct {
		AMQP struct {
			Is       string `json:"is"`
			Exchange struct {
				Name    string `json:"name"`
				Type    string `json:"type"`
				Durable bool   `json:"durable"`
			} `json:"exchange"`
		} `json:"amqp"`
	} `json:"bindings"`
}

type operation struct {
	Action  string `json:"action"`
	Summary string `json:"summary"`
	Channel struct {
		Ref string `json:"$ref"`
	} `json:"channel"`
}

// AsyncAPI describes the topology's events.
func AsyncAPI(topology service.Topology) Document {
	doc := Document{
		AsyncAPI: "3.0.0",
		Info: info{
			Title:   topology.Exchange,
			Version: "1.0.0",
			Description: "Structured CloudEvents on one topic exchange, " +
				"delivered at least once and in no promised order. Deduplicate on id.",
		},
		DefaultContentType: events.ContentType,
		Channels:           map[string]channel{},
		Operations:         map[string]operation{},
	}
	operate := func(svc, action, eventType, summary string) {
		op := operation{Action: action, Summary: summary}
		op.Channel.Ref = "#/channels/" + eventType
		doc.Operations[svc+"."+action+"."+eventType] = op
	}
	for _, svc := range topology.Services {
		for _, event := range svc.Emits() {
			c := channel{Address: event.Type()}
			c.Messages.Event.Name, c.Messages.Event.Payload = event.Type(), envelopeSchema(event)
			amqp := &c.Bindings.AMQP
			amqp.Is = "routingKey"
			amqp.Exchange.Name = topology.Exchange
			amqp.Exchange.Type = "topic"
			amqp.Exchange.Durable = true
			doc.Channels[event.Type()] = c
			operate(svc.Name, "send", event.Type(), svc.Name+" emits it through its outbox.")
		}
		for _, handler := range svc.Handlers {
			summary := fmt.Sprintf("Handler %s, on the queue %s.", handler.Name, topology.Queue(svc.Name))
			operate(svc.Name, "receive", handler.Consumes.Type(), summary)
		}
	}
	return doc
}

func schemaOf(t reflect.Type) *jsonschema.Schema {
	reflector := jsonschema.Reflector{
		Anonymous: true, DoNotReference: true, AllowAdditionalProperties: true, Mapper: narrowString,
	}
	schema := reflector.ReflectFromType(t)
	schema.Version = ""
	return schema
}

// narrowString describes the types that are more than a string. It leaves the rest to reflection.
func narrowString(t reflect.Type) *jsonschema.Schema {
	switch t {
	case reflect.TypeFor[events.OrderID]():
		return &jsonschema.Schema{Type: "string", Format: "uuid"}
	case reflect.TypeFor[events.Reason]():
		reason := &jsonschema.Schema{Type: "string"}
		for _, known := range events.Reasons {
			reason.Enum = append(reason.Enum, known)
		}
		return reason
	}
	return nil
}

func envelopeSchema(event events.Event) *jsonschema.Schema {
	envelope := schemaOf(reflect.TypeFor[events.Received]())
	envelope.Properties.Set("type", &jsonschema.Schema{Type: "string", Const: event.Type()})
	envelope.Properties.Set("data", schemaOf(reflect.TypeOf(event)))
	return envelope
}

// WriteCatalogue prints a Markdown table of the events that are emitted in topology and in none of except.
func WriteCatalogue(out io.Writer, topology service.Topology, except ...service.Topology) {
	fmt.Fprint(out, "| type | from | to | data |\n|---|---|---|---|\n")
	for _, svc := range topology.Services {
		for _, event := range svc.Emits() {
			hasIt := func(t service.Topology) bool { return t.Subscribers(event.Type()) != nil }
			if slices.ContainsFunc(except, hasIt) {
				continue
			}
			var to, fields []string
			for _, subscriber := range topology.Subscribers(event.Type()) {
				to = append(to, subscriber.Name)
			}
			for field := schemaOf(reflect.TypeOf(event)).Properties.Oldest(); field != nil; field = field.Next() {
				fields = append(fields, "`"+field.Key+"`")
			}
			fmt.Fprintf(out, "| `%s` | %s | %s | %s |\n",
				event.Type(), svc.Name, strings.Join(to, ", "), strings.Join(fields, ", "))
		}
	}
}
