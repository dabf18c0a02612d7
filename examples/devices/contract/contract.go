// Package contract holds the one event that the registry and the dashboard share.
package contract

import (
	"cmp"
	"math"

	"orderflow/shared/events"
)

// Configuration is a device's settings.
type Configuration struct {
	Firmware      string `json:"firmware"`
	ReportSeconds int64  `json:"report_seconds"`
}

// ConfigUpdated carries the whole configuration and its version, so that only the newest matters.
type ConfigUpdated struct {
	DeviceID      string        `json:"device_id"`
	Version       int64         `json:"version"`
	Configuration Configuration `json:"configuration"`
}

func (ConfigUpdated) Type() string      { return "device.config.updated" }
func (e ConfigUpdated) Subject() string { return e.DeviceID }

func (e ConfigUpdated) Validate() error {
	return cmp.Or(
		events.CheckLine("device_id", e.DeviceID, 100),
		events.CheckRange("version", e.Version, 1, math.MaxInt64),
		events.CheckLine("firmware", e.Configuration.Firmware, 100),
		events.CheckRange("report_seconds", e.Configuration.ReportSeconds, 1, 86400),
	)
}
