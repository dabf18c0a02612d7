package main

import (
	"orderflow/internal/shop/saga"
	"orderflow/internal/stack"
	"orderflow/internal/stack/manifest"
)

// cpuTime is in milliseconds.
type cpuTime struct {
	Services float64 `json:"services"`
	Gateway  float64 `json:"gateway"`
	Postgres float64 `json:"postgres"`
	RabbitMQ float64 `json:"rabbitmq"`
}

func cpuOf(parts []*stack.Part) (t cpuTime) {
	for _, part := range parts {
		spent := cpuMilliseconds(part.PID())
		switch part.Name {
		case manifest.Postgres:
			t.Postgres += spent
		case manifest.Broker, "epmd":
			t.RabbitMQ += spent
		case saga.Gateway:
			t.Gateway += spent
		default:
			t.Services += spent
		}
	}
	return t
}

func (t cpuTime) perOrderSince(before cpuTime, orders int) cpuTime {
	n := float64(orders)
	return cpuTime{
		Services: (t.Services - before.Services) / n,
		Gateway:  (t.Gateway - before.Gateway) / n,
		Postgres: (t.Postgres - before.Postgres) / n,
		RabbitMQ: (t.RabbitMQ - before.RabbitMQ) / n,
	}
}
