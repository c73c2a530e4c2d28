// Package inprocess holds the code-mode hosts that this executable can check with no wire.
package inprocess

import (
	"sync"

	"github.com/peerproof/peerproof/spec/codewire"
)

// Start makes a fresh host, and the function that stops it.
type Start func() (host codewire.Host, stop func())

var hosts sync.Map

// Register panics if the name is taken.
func Register(name string, start Start) {
	if _, taken := hosts.LoadOrStore(name, start); taken {
		panic("a code-mode host is already registered as " + name)
	}
}

// Lookup returns nil for an unknown name.
func Lookup(name string) Start {
	found, _ := hosts.Load(name)
	start, _ := found.(Start)
	return start
}
