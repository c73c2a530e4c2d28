package record

import (
	"cmp"
	"net/url"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/peerproof/peerproof/collector"
	"github.com/peerproof/peerproof/fakes/script"
)

// What stands in the place of private things.
const (
	mask           = "REDACTED"
	plainHome      = "/home/user"
	plainCodexHome = plainHome + "/.codex"
	plainWork      = "/work"
	plainEmail     = "user@example.com"
)

const (
	// A shorter secret is hidden only as a whole word: its encodings turn up by chance.
	shortestEncoded = 8
	// Of a long secret that looks random, a part is hidden too.
	longSecret, partBytes = 24, 12
)

// path is a folder that the script must not name.
type path struct {
	real, plain string
	// reference, if set, is a variable that stands for the folder at a replay.
	reference string
}

type redactor struct {
	locator  *collector.Locator
	words    []string
	paths    []path
	hostname string
}

func lookup(env []string, name string) (value string) {
	for _, variable := range env {
		if rest, found := strings.CutPrefix(variable, name+"="); found {
			value = rest
		}
	}
	return value
}

// newRedactor learns from the whole conversation, so a secret is also hidden where it came
// before the message that shows it to be one.
func newRedactor(options Options, lines []line) *redactor {
	r := &redactor{}
	r.hostname, _ = os.Hostname()
	homes := []string{lookup(options.Env, "HOME")}
	// A careful client leaves HOME out, and Codex then asks the system.
	if account, err := user.Current(); err == nil {
		homes = append(homes, account.HomeDir)
	}
	codexHome := lookup(options.Env, "CODEX_HOME")
	if home := cmp.Or(homes...); codexHome == "" && home != "" {
		codexHome = filepath.Join(home, ".codex")
	}
	for _, home := range homes {
		r.addPath(path{real: home, plain: plainHome})
	}
	if cwd, err := os.Getwd(); err == nil {
		r.addPath(path{real: cwd, plain: plainWork, reference: "${cwd}"})
	}
	r.addPath(path{real: codexHome, plain: plainCodexHome})

	found := secrets{}
	found.addSurroundings(options, codexHome)
	for _, l := range lines {
		if message, isMessage := l.message(); isMessage {
			found.addJSON("", message)
		} else {
			found.addInside(string(l.data))
		}
	}
	for i, s := range findStreams(lines) {
		if s.places[i] == 0 {
			found.addInside(strings.Join(s.pieces, ""))
		}
	}
	r.learn(found)
	return r
}

func (r *redactor) learn(found secrets) {
	var searched []collector.Secret
	for text, isSecret := range found {
		switch {
		case !isSecret || text == "":
		case len(text) < shortestEncoded:
			r.words = append(r.words, text)
		case len(text) >= longSecret && strings.ContainsAny(text, "0123456789") && !strings.ContainsAny(text, " /"):
			searched = append(searched, collector.Secret{Text: text, MinPart: partBytes})
		default:
			searched = append(searched, collector.Secret{Text: text})
		}
	}
	if searched != nil {
		r.locator, _ = collector.NewLocator(searched...) // Only a short secret is refused.
	}
}

// addPath replaces an earlier entry for the same folder.
func (r *redactor) addPath(p path) {
	if p.real = filepath.Clean(p.real); !filepath.IsAbs(p.real) || filepath.Dir(p.real) == p.real {
		return
	}
	resolved, _ := filepath.EvalSymlinks(p.real)
	for _, form := range []string{p.real, resolved, (&url.URL{Path: p.real}).EscapedPath()} {
		if p.real = form; form != "" {
			r.paths = append(slices.DeleteFunc(r.paths, func(old path) bool { return old.real == form }), p)
		}
	}
}

// edit replaces the bytes from start up to end.
type edit struct {
	start, end int
	with       string
}

func isWordByte(text string, i int) bool {
	return i >= 0 && i < len(text) && (text[i] == '_' || ('0' <= text[i] && text[i] <= '9') || ('a' <= text[i]|0x20 && text[i]|0x20 <= 'z'))
}

// occurrences lists where a word stands by itself. After an escape such as \n, it does.
func occurrences(text, word string, anyStart bool) (starts []int) {
	for from := 0; ; from++ {
		found := strings.Index(text[from:], word)
		if found < 0 {
			return starts
		}
		from += found
		if (anyStart || !isWordByte(text, from-1) || (from > 1 && text[from-2] == '\\')) && !isWordByte(text, from+len(word)) {
			starts = append(starts, from)
		}
	}
}

// edits are in order, and the longest comes first of those that start together.
func (r *redactor) edits(text string) (all []edit) {
	if r.locator != nil && len(text) >= collector.MinSecretBytes {
		for _, found := range r.locator.Locate(text) {
			// A part may begin or end inside a character.
			for found.Start > 0 && !utf8.RuneStart(text[found.Start]) {
				found.Start--
			}
			for found.End < len(text) && !utf8.RuneStart(text[found.End]) {
				found.End++
			}
			all = append(all, edit{found.Start, found.End, mask})
		}
	}
	for _, word := range r.words {
		for _, start := range occurrences(text, word, false) {
			all = append(all, edit{start, start + len(word), mask})
		}
	}
	for _, p := range r.paths {
		// One name, such as /root, may well be the end of another path.
		for _, start := range occurrences(text, p.real, strings.Count(p.real, "/") > 1) {
			with := cmp.Or(p.reference, p.plain)
			if strings.HasSuffix(text[:start], "$") { // It would turn the variable into text.
				with = p.plain
			}
			all = append(all, edit{start, start + len(p.real), with})
		}
	}
	slices.SortStableFunc(all, func(a, b edit) int { return cmp.Or(a.start-b.start, b.end-a.end) })
	return all
}

// pieces hides what is private in a text that is cut in pieces. Each result is a template,
// in which the text's own "${" is protected.
func (r *redactor) pieces(pieces []string) []string {
	whole := strings.Join(pieces, "")
	edits, hidden := r.edits(whole), make([]string, len(pieces))
	done, end := 0, 0
	for i, piece := range pieces {
		var out strings.Builder
		for end += len(piece); len(edits) > 0 && edits[0].start < end; edits = edits[1:] {
			if next := edits[0]; next.start >= done {
				out.WriteString(script.Literal(whole[done:next.start]) + next.with)
			}
			done = max(done, edits[0].end)
		}
		if done < end {
			out.WriteString(script.Literal(whole[done:end]))
			done = end
		}
		hidden[i] = out.String()
	}
	return hidden
}

func (r *redactor) text(text string) string { return r.pieces([]string{text})[0] }

// named also hides what tells whose account or machine it was.
func (r *redactor) named(key, value string) string {
	switch {
	case key == "email" && value != "":
		return plainEmail
	case key == "installationId":
		return "00000000-0000-4000-8000-000000000000"
	case key == "serverName" && value == r.hostname:
		return "localhost"
	default:
		return r.text(value)
	}
}
