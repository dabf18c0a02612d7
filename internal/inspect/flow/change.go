package flow

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"orderflow/shared/service"
)

// Change is what it takes to go from one version of a system to another, by their declarations.
type Change struct {
	// Changed names the existing services that declare something else, and Added the new ones.
	Changed []string `json:"services_changed"`
	Added   []string `json:"services_added"`
	// Contracts are the new types of message.
	Contracts []string `json:"contracts_added"`
	// Order lists the deploys that must wait for others, or else a message reaches a service that cannot read it.
	Order []string `json:"deploys_in_order"`
	// Handovers are the types that one service stops hearing and another begins to. No order of deploys makes
	// that safe: for a while both hear it, or neither does.
	Handovers []string `json:"handovers"`
}

// Diff compares two versions.
func Diff(before, after service.Topology) (c Change) {
	was, is := Reactions(before), Reactions(after)
	for _, svc := range after.Services {
		if _, existed := before.Service(svc.Name); !existed {
			c.Added = append(c.Added, svc.Name)
		} else if !reflect.DeepEqual(of(svc.Name, was), of(svc.Name, is)) {
			c.Changed = append(c.Changed, svc.Name)
		}
		for _, emitted := range Types(svc.Emits()) {
			if !emits(was, emitted) && !slices.Contains(c.Contracts, emitted) {
				c.Contracts = append(c.Contracts, emitted)
			}
		}
		if first := mustPrecede(svc.Name, was, is); first != nil {
			c.Order = append(c.Order, strings.Join(first, " and ")+" before "+svc.Name)
		}
	}
	for _, dropped := range was {
		for _, taken := range is {
			if taken.To == dropped.To && !hears(is, dropped.Service, dropped.To) &&
				!hears(was, taken.Service, taken.To) {
				c.Handovers = append(c.Handovers,
					fmt.Sprintf("%s from %s to %s", taken.To, dropped.Service, taken.Service))
			}
		}
	}
	return c
}

// mustPrecede follows the new types that a service would begin to send at once, and names those who hear them.
func mustPrecede(name string, was, is []Reaction) (first []string) {
	var follow func(Reaction)
	followed := map[string]bool{}
	follow = func(from Reaction) {
		for _, to := range is {
			if edge := to.Service + to.To; slices.Contains(from.Emits, to.To) && !emits(was, to.To) && !followed[edge] {
				followed[edge] = true
				if to.Service != name && !slices.Contains(first, to.Service) {
					first = append(first, to.Service)
				}
				follow(to)
			}
		}
	}
	for _, r := range of(name, is) {
		if r.Handler == "" || emits(was, r.To) {
			follow(r)
		}
	}
	return first
}

func of(name string, all []Reaction) []Reaction {
	return slices.DeleteFunc(slices.Clone(all), func(r Reaction) bool { return r.Service != name })
}

func emits(all []Reaction, eventType string) bool {
	return slices.ContainsFunc(all, func(r Reaction) bool { return slices.Contains(r.Emits, eventType) })
}

func hears(all []Reaction, name, eventType string) bool {
	return slices.ContainsFunc(of(name, all), func(r Reaction) bool { return r.To == eventType })
}
