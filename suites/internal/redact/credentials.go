package redact

import (
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/peerproof/peerproof/suites/target"
)

var (
	wordStart = regexp.MustCompile(`([a-z0-9])([A-Z])`)
	// Names are matched in lower case, with _ between their words.
	credentialName = regexp.MustCompile(`token($|[^si])|secret|passw(or)?d|passphrase|credential|(api|access|private)key|authorization|bearer|cookie|` +
		`(^|_)(key|auth|pass|pat|jwt|sig|signature|dsn|headers)(_|$)|._pwd$`)
	// Such a name tells where a credential is, or what kind it is.
	aboutCredential = regexp.MustCompile(`_(file|path|dir|env|var|url|endpoint|sock|mode|type|method|ttl|timeout|limit)$`)
	// These are settings, or stand for something else: a placeholder, a shell's variable.
	noCredential = regexp.MustCompile(`^((?i:true|false|yes|no|on|off|none|null|bearer|basic)|[01]|\{[a-z-]+\}(/.*)?|\$\{?[A-Z_]+\}?)?$`)
)

// What may be inside any argument, variable or configuration.
var (
	setting     = regexp.MustCompile(`([\w.-]+)["']?\s*[=:]\s*|\B(--?[\w-]+)\s+`)
	firstValue  = regexp.MustCompile(`^(?:"([^"]*)"|'([^']*)'|([^\s"'&,;]+))`)
	afterScheme = regexp.MustCompile(`(?:\b(?i:bearer)|\bBasic)(?:\s+|%20)([\w.~+/=-]+)|://[^/@\s:]*:([^/@\s]+)@|://([^/@\s:]{16,})@`)
)

func isCredentialName(name string) bool {
	name = strings.ToLower(wordStart.ReplaceAllString(name, "${1}_$2"))
	name = strings.Trim(strings.NewReplacer("-", "_", ".", "_").Replace(name), "_")
	return credentialName.MatchString(name) && !aboutCredential.MatchString(name)
}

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
	if isCredentialName(name) {
		c.add(value)
	}
	c.addInside(value)
}

// addInside finds NAME=VALUE, NAME: VALUE, --NAME VALUE, a header's scheme and a URL's password.
func (c *credentials) addInside(text string) {
	for _, at := range setting.FindAllStringIndex(text, -1) {
		name := strings.Trim(text[at[0]:at[1]], " \t\r\n\"'=:")
		if value := firstValue.FindStringSubmatch(text[at[1]:]); value != nil && isCredentialName(name) && !strings.HasPrefix(value[0], "--") {
			c.add(strings.Join(value[1:], ""))
		}
	}
	for _, match := range afterScheme.FindAllStringSubmatch(text, -1) {
		c.add(strings.Join(match[1:], ""))
	}
}

// add lists a value as it is written, and as a program may decode it.
func (c *credentials) add(value string) {
	asQuery, _ := url.QueryUnescape(value)
	asPath, _ := url.PathUnescape(value)
	for _, form := range []string{value, asQuery, asPath} {
		if form = strings.TrimSpace(form); !noCredential.MatchString(form) && !slices.Contains(*c, form) {
			*c = append(*c, form)
		}
	}
}
