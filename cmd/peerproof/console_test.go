//go:build unix

package main

import (
	"testing"

	"github.com/creack/pty"
)

func TestColourNeedsATerminalAndConsent(t *testing.T) {
	controller, terminal, err := pty.Open()
	if err != nil {
		t.Fatal(err)
	}
	defer controller.Close()
	defer terminal.Close()
	for _, test := range []struct {
		name, value string
		want        bool
	}{{"NO_COLOR", "", true}, {"NO_COLOR", "1", false}, {"TERM", "dumb", false}, {"CI", "true", false}} {
		t.Setenv("NO_COLOR", "")
		t.Setenv("TERM", "xterm")
		t.Setenv("CI", "")
		t.Setenv(test.name, test.value)
		if got := takesColour(terminal); got != test.want {
			t.Errorf("with %s=%s: got %v", test.name, test.value, got)
		}
	}
}
