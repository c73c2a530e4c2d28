package text

import (
	"regexp"
	"sync"
)

// Pattern compiles an expression at its first use. Every case starts this executable
// several times, so a costly one must not be compiled at each start.
func Pattern(expression string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expression) })
}
