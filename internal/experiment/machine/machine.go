// Package machine describes the computer on which something was measured.
package machine

import (
	"fmt"
	"os"
	"regexp"
	"runtime"
)

var modelName = regexp.MustCompile(`model name\s*: (.+)`)

// Describe names the processor, where the system tells, and the platform.
func Describe() string {
	model := ""
	info, _ := os.ReadFile("/proc/cpuinfo") // only Linux has it
	if found := modelName.FindSubmatch(info); found != nil {
		model = " of " + string(found[1])
	}
	platform := runtime.GOOS + "/" + runtime.GOARCH
	return fmt.Sprintf("%d cores%s, %s, %s", runtime.NumCPU(), model, platform, runtime.Version())
}
