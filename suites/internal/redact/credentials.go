package redact

import (
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/peerproof/peerproof/internal/credential"
	"github.com/peerproof/peerproof/suites/target"
)

// credentials are the values in a target that must not be shown.
type credentials []string

func (c *credentials) addProgram(program target.Program) {
	if program.Token != "" {
		*c = append(*c, program.Token)
	}
	c.addInside(program.URL)
	if address, err := url.Parse(program.URL); err == nil {
		for pair := range strings.SplitSeq(address.RawQuery, "&") {
			name, value, _ := strings.Cut(pair, "=")
			name, _ = url.QueryUnescape(name)
			c.addNamed(name, value)
		}
	}
	for _, name := range program.InheritEnv {
		c.addNamed(name, os.Getenv(name))
	}
	for name, value := range program.Env {
		if value != nil {
			c.addNamed(name, *value)
		}
	}
	c.addArguments(program.Command)
	for _, args := range program.Args {
		c.addArguments(args)
	}
	if program.Config != nil {
		c.addInside(*program.Config)
	}
}

var plainName = regexp.MustCompile(`^[\w.-]+$`)

func (c *credentials) addArguments(args []string) {
	for i, arg := range args {
		name, value, joined := strings.Cut(arg, "=")
		switch {
		case !plainName.MatchString(name):
		case joined:
			c.addNamed(name, value)
		case strings.HasPrefix(arg, "-") && i+1 < len(args) && !strings.HasPrefix(args[i+1], "--"):
			c.addNamed(name, args[i+1])
		}
		c.addInside(arg)
	}
}

func (c *credentials) addNamed(name, value string) {
	if credential.IsName(name) {
		c.add(value)
	}
	c.addInside(value)
}

func (c *credentials) addInside(text string) {
	for _, value := range credential.Inside(text) {
		c.add(value)
	}
}

// add lists a value as it is written, and as a program may decode it.
func (c *credentials) add(value string) {
	asQuery, _ := url.QueryUnescape(value)
	asPath, _ := url.PathUnescape(value)
	for _, form := range []string{value, asQuery, asPath} {
		if form = strings.TrimSpace(form); !credential.IsSetting(form) && !slices.Contains(*c, form) {
			*c = append(*c, form)
		}
	}
}
