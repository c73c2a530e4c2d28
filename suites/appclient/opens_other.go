//go:build !linux

package appclient

import "github.com/peerproof/peerproof/suites/internal/harness"

// watchOpens sees nothing here, which leaves the trace that the program itself writes.
func watchOpens(*harness.Case, string) (opened func() bool) { return func() bool { return false } }
