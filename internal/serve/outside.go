package serve

import (
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"orderflow/kit"
	"orderflow/shared/httpapi"
	"orderflow/shared/telemetry"
)

// outside holds the flags --NAME-url and --NAME-token for each of the systems' fakes. They are known only when the
// program runs, so the struct that kong needs is made then.
type outside struct {
	names []string
	flags reflect.Value
}

func newOutside(systems []*kit.System) (o outside) {
	var fields []reflect.StructField
	add := func(name, what, help string) {
		fields = append(fields, reflect.StructField{
			Name: fmt.Sprint("Flag", len(fields)), Type: reflect.TypeFor[string](),
			Tag: reflect.StructTag(fmt.Sprintf(`name:%q env:%q placeholder:%q help:%q`,
				outsideFlag(name, what), OutsideVariable(name, what), strings.ToUpper(what), help)),
		})
	}
	for _, system := range systems {
		for _, style := range system.AllStyles() {
			for _, fake := range system.Declared(style).Fakes {
				if !slices.Contains(o.names, fake.Name) {
					o.names = append(o.names, fake.Name)
					add(fake.Name, "url", "Where the outside system "+fake.Name+" is, for the services that call it.")
					add(fake.Name, "token", "Their bearer token there.")
				}
			}
		}
	}
	o.flags = reflect.New(reflect.StructOf(fields))
	return o
}

var notInFlag = regexp.MustCompile(`[^a-z0-9]+`)

func outsideFlag(name, what string) string {
	return notInFlag.ReplaceAllString(strings.ToLower(name), "-") + "-" + what
}

// OutsideVariable names the variable of an outside system's "url" or "token".
func OutsideVariable(name, what string) string {
	return "ORDERFLOW_" + strings.ToUpper(strings.ReplaceAll(outsideFlag(name, what), "-", "_"))
}

// client is kit.Env.Client.
func (o outside) client(name string) httpapi.Client {
	at := slices.Index(o.names, name)
	if at < 0 {
		return httpapi.Client{}
	}
	field := func(i int) string { return strings.TrimSpace(o.flags.Elem().Field(2*at + i).String()) }
	return httpapi.Client{
		URL: strings.TrimRight(field(0), "/"), Token: field(1),
		Via: telemetry.Transport{RoundTripper: httpapi.Transport},
	}
}
