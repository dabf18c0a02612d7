package stack

import (
	"errors"
	"fmt"
	"io/fs"
	"time"

	"orderflow/internal/stack/servers"
)

// checkPorts gives the parts of a stack that was just killed a moment to let go.
func (s *Stack) checkPorts() error {
	if s.Port == 0 {
		return nil
	}
	deadline := time.Now().Add(500 * time.Millisecond)
	for offset := range s.fixedPorts() {
		port := s.Port + offset
		for err := servers.CheckFree(port); err != nil; err = servers.CheckFree(port) {
			if errors.Is(err, fs.ErrPermission) {
				return fmt.Errorf("this user may not listen on port %d: choose one above 1023 with --port", port)
			}
			if time.Now().After(deadline) {
				return fmt.Errorf("port %d is taken, and this stack needs %d to %d: "+
					"choose others with --port, or free ones with --port 0", port, s.Port, s.Port+s.fixedPorts()-1)
			}
			time.Sleep(50 * time.Millisecond)
		}
	}
	return nil
}

// fixedPorts counts the console, and each style's services and fakes.
func (s *Stack) fixedPorts() int {
	count := 1
	for _, style := range s.Styles {
		count += len(s.System.Declared(style).Names())
	}
	return count
}

func (s *Stack) port(offset int) int {
	if s.Port == 0 {
		return s.Ports.Next()
	}
	return s.Port + offset
}
