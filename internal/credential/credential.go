// Package credential recognises keys and tokens by the names that they go under.
package credential

import (
	"strings"

	"github.com/peerproof/peerproof/internal/text"
)

var (
	wordStart = text.Pattern(`([a-z0-9])([A-Z])`)
	// Names are matched in lower case, with _ between their words.
	clearName = text.Pattern(`token($|[^si])|secret|passw(or)?d|passphrase|credential|(api|access|private)_?key|authorization|bearer|cookie`)
	vagueName = text.Pattern(`(^|_)(key|auth|pass|pat|jwt|sig|signature|dsn|headers)(_|$)|._pwd$`)
	// Such a name tells where a credential is, or what kind it is.
	aboutCredential = text.Pattern(`_(file|path|dir|env|var|url|endpoint|sock|mode|type|method|store|ttl|timeout|limit)$`)
	// These are settings, or stand for something else: a placeholder, a shell's variable.
	noCredential = text.Pattern(`^((?i:true|false|yes|no|on|off|none|null|bearer|basic)|[01]|\{[a-z-]+\}(/.*)?|\$\{?[A-Z_]+\}?)?$`)
)

// What may be inside any argument, variable or configuration.
var (
	setting     = text.Pattern(`([\w.-]+)["']?\s*[=:]\s*|\B(--?[\w-]+)\s+`)
	firstValue  = text.Pattern(`^(?:"([^"]*)"|'([^']*)'|([^\s"'&,;]+))`)
	afterScheme = text.Pattern(`(?:\b(?i:bearer)|\bBasic)(?:\s+|%20)([\w.~+/=-]+)|://[^/@\s:]*:([^/@\s]+)@|://([^/@\s:]{16,})@`)
)

func normal(name string) string {
	name = strings.ToLower(wordStart().ReplaceAllString(name, "${1}_$2"))
	return strings.Trim(strings.NewReplacer("-", "_", ".", "_").Replace(name), "_")
}

// IsName reports whether a variable, flag or key of that name may hold a credential.
func IsName(name string) bool {
	name = normal(name)
	return (clearName().MatchString(name) || vagueName().MatchString(name)) && !aboutCredential().MatchString(name)
}

// IsClearName is [IsName] without the names, such as "key", that often mean something else.
func IsClearName(name string) bool { return IsName(name) && clearName().MatchString(normal(name)) }

// IsSetting reports whether a value cannot be a credential, whatever its name.
func IsSetting(value string) bool { return noCredential().MatchString(value) }

// Inside finds the values in NAME=VALUE, NAME: VALUE and --NAME VALUE, what follows a
// header's scheme, and a URL's password.
func Inside(text string) (values []string) {
	for _, at := range setting().FindAllStringIndex(text, -1) {
		if !IsName(strings.Trim(text[at[0]:at[1]], " \t\r\n\"'=:")) {
			continue
		}
		if value := firstValue().FindStringSubmatch(text[at[1]:]); value != nil && !strings.HasPrefix(value[0], "--") {
			values = append(values, strings.Join(value[1:], ""))
		}
	}
	for _, match := range afterScheme().FindAllStringSubmatch(text, -1) {
		values = append(values, strings.Join(match[1:], ""))
	}
	return values
}
