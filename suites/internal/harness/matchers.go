package harness

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/onsi/gomega/types"
	"github.com/tidwall/gjson"

	"github.com/peerproof/peerproof/internal/text"
)

const valueWidth = 400

// Mismatch is the two lines that a finding is built round.
func Mismatch(expected, actual string) string {
	return text.Field("expected", expected) + "\n" + text.Field("actual", actual)
}

// Matcher makes a Gomega matcher whose failure reads well to someone who does not
// know Go. The judge says whether the value fits, and describes both sides.
func Matcher[T any](judge func(T) (fits bool, expected, actual string)) types.GomegaMatcher {
	return &matcher[T]{judge: judge}
}

type matcher[T any] struct {
	judge            func(T) (bool, string, string)
	expected, actual string
}

func (m *matcher[T]) Match(value any) (fits bool, _ error) {
	// A value of another type panics: that is our bug, and must not read as the target's.
	fits, m.expected, m.actual = m.judge(value.(T))
	return fits, nil
}

func (m *matcher[T]) FailureMessage(any) string { return Mismatch(m.expected, m.actual) }

func (m *matcher[T]) NegatedFailureMessage(any) string {
	return Mismatch("anything but "+m.expected, m.actual)
}

// Be matches an equal value of the same type, and shows both as JSON. Nil and
// empty are equal.
func Be[T any](want T) types.GomegaMatcher {
	return Matcher(func(got T) (bool, string, string) {
		expected, actual := Show(want), Show(got)
		equal := cmp.Equal(want, got, cmpopts.EquateEmpty())
		if !equal && max(len(expected), len(actual)) > valueWidth {
			actual += "\n" + difference(want, got)
		}
		return equal, expected, actual
	})
}

// difference serves values too long to compare by eye.
func difference(want, got any) string {
	a, isText := want.(string)
	if !isText {
		return "the difference (-expected +actual):\n" + text.Clip(cmp.Diff(want, got, cmpopts.EquateEmpty()), 4*valueWidth)
	}
	b, same := got.(string), 0
	for same < min(len(a), len(b)) && a[same] == b[same] {
		same++
	}
	return fmt.Sprintf("that is %d bytes instead of %d, and the first to differ is byte %d", len(b), len(a), same)
}

// Show writes a value for a finding.
func Show(value any) string {
	if s, isText := value.(string); isText {
		return text.Clip(fmt.Sprintf("%q", text.Clip(s, valueWidth)), valueWidth)
	}
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return text.Clip(fmt.Sprint(value), valueWidth)
	}
	return text.Clip(strings.TrimSpace(out.String()), valueWidth)
}

// HasJSON reports whether raw JSON has all that the pattern has. An object may have
// more members, and a null in the pattern also matches an absent member.
func HasJSON(raw []byte, pattern string) bool {
	if !gjson.Valid(pattern) {
		panic("the pattern is not JSON: " + pattern)
	}
	return hasJSON(gjson.ParseBytes(raw), gjson.Parse(pattern))
}

func hasJSON(got, want gjson.Result) bool {
	switch {
	case want.IsObject():
		members := got.Map()
		for name, member := range want.Map() {
			if !hasJSON(members[name], member) {
				return false
			}
		}
		return got.IsObject()
	case want.IsArray():
		items, wanted := got.Array(), want.Array()
		for i := range min(len(items), len(wanted)) {
			if !hasJSON(items[i], wanted[i]) {
				return false
			}
		}
		return got.IsArray() && len(items) == len(wanted)
	case want.Type == gjson.Number:
		return got.Raw == want.Raw
	default:
		return got.Type == want.Type && got.Str == want.Str
	}
}

var (
	ownFailure    = regexp.MustCompile(`(?s)^(?:(.*?)\n)?(expected  .*)$`)
	gomegaFailure = regexp.MustCompile(`(?s)^(?:(.*?)\n)?Expected\n(.*?)\n((?:not )?to .*)$`)
	goType        = regexp.MustCompile(`\n?[ ]*<[^<>\n]*>: `)
)

// describeFailure turns an assertion's message into labelled lines. The
// assertion's description, if any, says what was checked.
func describeFailure(message string) string {
	var checked, rest string
	if match := ownFailure.FindStringSubmatch(message); match != nil {
		checked, rest = match[1], match[2]
	} else if match := gomegaFailure.FindStringSubmatch(message); match != nil {
		plain := func(s string) string {
			return text.Clip(strings.TrimSpace(goType.ReplaceAllString(s, " ")), valueWidth)
		}
		checked, rest = match[1], Mismatch(plain(match[3]), plain(match[2]))
	} else {
		rest = text.Field("found", message)
	}
	return strings.TrimPrefix(text.Field("checked", checked)+"\n"+rest, "\n")
}
