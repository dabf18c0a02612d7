package servers

import (
	"errors"
	"math/rand/v2"
	"net"
	"sync"
)

// Blocks lie below the range from which kernels pick outgoing ports, so that none is stolen while
// its part restarts.
const (
	firstPort = 12000
	blockSize = 200
	blocks    = 100
)

// Ports hands out free ports from a block of its own. Listening on the block's first port keeps
// other stacks out of it.
type Ports struct {
	net.Listener
	mu   sync.Mutex
	last int
}

// ReservePorts claims a block until it is closed.
func ReservePorts() (*Ports, error) {
	for _, block := range rand.Perm(blocks) {
		base := firstPort + block*blockSize
		if listener, err := net.Listen("tcp", Loopback(base)); err == nil {
			return &Ports{Listener: listener, last: base}, nil
		}
	}
	return nil, errors.New("no free block of ports on 127.0.0.1 between 12000 and 32000")
}

// Next returns a port that nothing listens on.
func (p *Ports) Next() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	for p.last++; CheckFree(p.last) != nil; {
		p.last++
	}
	return p.last
}

// CheckFree fails if a port cannot be listened on.
func CheckFree(port int) error {
	listener, err := net.Listen("tcp", Loopback(port))
	if err != nil {
		return err
	}
	return listener.Close()
}
