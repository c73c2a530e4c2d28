// Package redact keeps the user's credentials out of all that a run shows.
package redact

import (
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/peerproof/peerproof/collector"
	"github.com/peerproof/peerproof/suites/target"
)

// Mask stands where a credential was. It is one plain word to a shell.
const Mask = "REDACTED"

// partBytes is how much of a credential is hidden wherever it stands.
const partBytes = 8

// Redactor hides the credentials of one target.
type Redactor struct {
	credentials  credentials
	whole, parts *collector.Locator
	// short match the credentials that are too short to search for, as whole words.
	short []*regexp.Regexp
}

// For finds the credentials of all the target's programs.
func For(t target.Target) *Redactor {
	r := &Redactor{}
	for _, program := range t.Roles {
		r.credentials.addProgram(program)
	}
	var whole, parts []collector.Secret
	for _, credential := range r.credentials {
		for _, form := range slices.Compact([]string{credential, strings.ReplaceAll(credential, "'", `'\''`)}) {
			if len(form) < collector.MinSecretBytes {
				r.short = append(r.short, regexp.MustCompile(`(^|\W)`+regexp.QuoteMeta(strings.ToValidUTF8(form, "\ufffd"))+`($|\W)`))
				continue
			}
			whole, parts = append(whole, collector.Secret{Text: form}), append(parts, collector.Secret{Text: form, MinPart: partBytes})
		}
	}
	// Only a short secret is refused.
	r.whole, _ = collector.NewLocator(whole...)
	r.parts, _ = collector.NewLocator(parts...)
	return r
}

// Command hides the credentials in a command line or URL that the user wrote. They are
// whole there, so a word that is also a part of one stays, and the command still works.
func (r *Redactor) Command(line string) string { return r.hide(line, r.whole) }

// Text hides the credentials in any text: whole, encoded or cut short.
func (r *Redactor) Text(text string) string {
	text = r.hide(text, r.parts)
	// Where a text was clipped, less than a part may be left.
	for _, credential := range r.credentials {
		for n := min(partBytes, len(credential)) - 1; n >= collector.MinSecretBytes; n-- {
			text = strings.ReplaceAll(text, credential[:n]+"...", Mask+"...")
			text = strings.ReplaceAll(text, "..."+credential[len(credential)-n:], "..."+Mask)
			if rest, cut := strings.CutPrefix(text, credential[len(credential)-n:]); cut {
				text = Mask + rest
			}
		}
	}
	return text
}

func (r *Redactor) hide(text string, locator *collector.Locator) string {
	if len(r.credentials) == 0 {
		return text
	}
	var out strings.Builder
	done := 0
	for _, found := range locator.Locate(text) {
		out.WriteString(text[done:found.Start] + Mask)
		done = found.End
	}
	// A part may begin or end inside a character.
	text = strings.ToValidUTF8(out.String()+text[done:], "")
	for _, short := range r.short {
		// Twice, since two in a row share the character between them.
		for range 2 {
			text = short.ReplaceAllString(text, "${1}"+Mask+"$2")
		}
	}
	return text
}

// Within applies Text to every string that the pointers lead to, so that evidence of a
// new kind is covered too. A string of a named type is a constant of ours, and stays.
func (r *Redactor) Within(pointers ...any) {
	for _, pointer := range pointers {
		if len(r.credentials) > 0 {
			r.walk(reflect.ValueOf(pointer).Elem())
		}
	}
}

func (r *Redactor) walk(value reflect.Value) {
	switch value.Kind() {
	case reflect.String:
		if value.Type() == reflect.TypeFor[string]() {
			value.SetString(r.Text(value.String()))
		}
	case reflect.Slice:
		for i := range value.Len() {
			r.walk(value.Index(i))
		}
	case reflect.Struct:
		for i := range value.NumField() {
			r.walk(value.Field(i))
		}
	case reflect.Map, reflect.Pointer, reflect.Interface, reflect.Array:
		panic("cannot redact a " + value.Type().String())
	}
}
