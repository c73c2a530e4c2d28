package codemode

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/onsi/gomega"
	"github.com/onsi/gomega/types"
	"google.golang.org/grpc/codes"

	"github.com/peerproof/peerproof/internal/text"
	"github.com/peerproof/peerproof/spec/codewire"
	"github.com/peerproof/peerproof/suites/internal/harness"
)

// reply is an outcome, or what came instead.
type reply struct {
	codewire.Outcome
	err error
}

func (r reply) String() string {
	if _, silent := errors.AsType[silence](r.err); silent {
		return r.err.Error()
	}
	if refusal, ok := errors.AsType[*codewire.Error](r.err); ok && refusal.Code != codes.Unknown {
		return fmt.Sprintf("status %d (%v) with the message %s", refusal.Code, refusal.Code, harness.Show(refusal.Message))
	}
	if r.err != nil {
		return "the error " + harness.Show(r.err.Error())
	}
	if r.State == "" {
		return "success"
	}
	said := string(r.State) + " with " + showItems(r.Items)
	if r.Missing {
		said = "a missing cell, " + said
	}
	if r.Error != nil {
		said += " and the error text " + harness.Show(*r.Error)
	}
	return said
}

func showItems(items []codewire.Item) string {
	if len(items) == 0 {
		return "no output"
	}
	if texts := (codewire.Outcome{Items: items}).Texts(); len(texts) == len(items) {
		return "the output " + harness.Show(texts)
	}
	return "the items " + harness.Show(items)
}

// Check is the rule's own check. What names the thing that is judged.
func (t *host) Check(actual any, matcher types.GomegaMatcher, what string) {
	if len(t.Usable) > 1 && t.Transport != t.Usable[0] {
		what += " (transport " + string(t.Transport) + ")"
	}
	gomega.Expect(actual).To(matcher, "%s", text.Clip(what, 400))
}

// Step is Check for something that comes before the rule's own check.
func (t *host) Step(actual any, matcher types.GomegaMatcher, what string) {
	if fits, _ := matcher.Match(actual); !fits {
		t.Unmet("%s\n%s", what, matcher.FailureMessage(actual))
	}
}

func replying(expected string, fits func(reply) bool) types.GomegaMatcher {
	return harness.Matcher(func(got reply) (bool, string, string) { return fits(got), expected, got.String() })
}

func texts(values ...string) (items []codewire.Item) {
	for _, value := range values {
		items = append(items, codewire.Item{Kind: codewire.Text, Value: value})
	}
	return items
}

// end matches a live cell's outcome with no error.
func end(state codewire.State, items []codewire.Item) types.GomegaMatcher {
	return replying(string(state)+" with "+showItems(items), func(got reply) bool {
		return got.err == nil && got.State == state && !got.Missing && got.Error == nil && slices.Equal(got.Items, items)
	})
}

func complete(output ...string) types.GomegaMatcher { return end(codewire.Completed, texts(output...)) }
func yield(output ...string) types.GomegaMatcher    { return end(codewire.Yielded, texts(output...)) }

func beTerminated(output ...string) types.GomegaMatcher {
	return end(codewire.Terminated, texts(output...))
}

// failWith matches a script's failure. Engines word their errors differently, so the
// parts are a class or the script's own words.
func failWith(parts ...string) types.GomegaMatcher {
	expected := "completed with an error text"
	if len(parts) > 0 {
		expected += " that has " + harness.Show(parts)
	}
	return replying(expected, func(got reply) bool {
		return got.err == nil && got.State == codewire.Completed && !got.Missing && got.Error != nil &&
			!slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(*got.Error, part) })
	})
}

func beMissing(cellID string) types.GomegaMatcher {
	want := codewire.MissingCell(cellID)
	return replying(reply{Outcome: want}.String(), func(got reply) bool {
		return got.err == nil && got.Missing && got.State == want.State && got.Error != nil && *got.Error == *want.Error
	})
}

func succeed() types.GomegaMatcher {
	return replying("success", func(got reply) bool { return got.err == nil })
}

func isSilent(got reply) bool {
	_, silent := errors.AsType[silence](got.err)
	return silent
}

func beAnError() types.GomegaMatcher {
	return replying("an error", func(got reply) bool { return got.err != nil && !isSilent(got) })
}

func haveStatus(allowed ...codes.Code) types.GomegaMatcher {
	var names []string
	for _, code := range allowed {
		names = append(names, fmt.Sprintf("%d (%v)", code, code))
	}
	return replying("status "+strings.Join(names, " or "), func(got reply) bool {
		refusal, ok := errors.AsType[*codewire.Error](got.err)
		return ok && slices.Contains(allowed, refusal.Code)
	})
}

// BeRefused matches a refusal that the model is shown. Only gRPC has a status for it.
func (t *host) BeRefused(message string) types.GomegaMatcher {
	want := &codewire.Error{Code: codes.Unknown, Message: message}
	if t.grpc != nil {
		want.Code = codes.FailedPrecondition
	}
	return replying(reply{err: want}.String(), func(got reply) bool {
		fits, _ := haveStatus(want.Code).Match(got)
		return got.err != nil && strings.Contains(got.err.Error(), message) && (fits || t.grpc == nil)
	})
}
