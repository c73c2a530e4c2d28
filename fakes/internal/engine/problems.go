package engine

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"github.com/peerproof/peerproof/fakes/script"
	"github.com/peerproof/peerproof/internal/text"
)

const (
	shownBytes       = 300
	shownDifferences = 8
)

// Problems lists the failed steps, the unmet expectations and the unused steps of one
// session. It needs only the events, so it also serves a fake that was killed.
func Problems(events []script.Event) []string {
	var failures, unmet, unused []string
	received := map[string][]script.JSON{}
	open := map[int]script.Event{}
	for _, event := range events {
		switch event.Kind {
		case script.Received:
			if event.Message != "" {
				received[event.Peer] = append(received[event.Peer], event.Message)
			}
		case script.Stepped, script.Wanted:
			open[event.ID] = event
		case script.Met:
			delete(open, event.ID)
		case script.Failed:
			failures = append(failures, event.Text)
			delete(open, event.ID)
		}
	}
	for _, id := range slices.Sorted(maps.Keys(open)) {
		if event := open[id]; event.Kind == script.Wanted {
			unmet = append(unmet, fmt.Sprintf("unmet: %s\n%s", event.Text, Nearest(event.Pattern, received[event.Peer])))
		} else if event.Next != "" {
			unused = append(unused, fmt.Sprintf("unused: %s\n%s", event.Next, text.Field("reached", event.Text)))
		}
	}
	problems := slices.Concat(failures, unmet, unused)
	for i := range problems {
		problems[i] = text.Printable(problems[i])
	}
	return problems
}

// Nearest explains why none of the messages served: it shows the one that came closest
// to the pattern, and how it differs.
func Nearest(pattern script.JSON, messages []script.JSON) string {
	lines := text.Field("expected", text.Clip(string(pattern), shownBytes)) + "\n"
	var nearest script.JSON
	least, used := 0, 0
	for _, message := range messages {
		switch away := distance(pattern, message); {
		case away == 0:
			used++
		case nearest == "" || away <= least:
			nearest, least = message, away
		}
	}
	switch {
	case used > 0 && (nearest == "" || nearest.Get("method") != pattern.Get("method")):
		return lines + text.Field("nearest", text.Count(used, "such message")+" came, but not for this step")
	case nearest == "":
		return lines + text.Field("nearest", "no message came")
	default:
		return lines + text.Field("nearest", text.Clip(string(nearest), shownBytes)) + "\n" + differs(script.Diff(pattern, nearest))
	}
}

// distance puts the right method or id first, then a method with a similar name.
func distance(pattern, message script.JSON) (total int) {
	const wrongKind, perLetter, longestMethod = 1 << 20, 1 << 10, 100
	for _, difference := range script.Diff(pattern, message) {
		switch total++; difference.Path {
		case "method":
			letters := levenshtein.ComputeDistance(text.Clip(difference.Want.Text(), longestMethod), text.Clip(difference.Got.Text(), longestMethod))
			total += wrongKind + perLetter*letters
		case "id":
			total += wrongKind
		}
	}
	return total
}

func differs(differences []script.Difference) string {
	var lines []string
	for _, difference := range differences[:min(len(differences), shownDifferences)] {
		lines = append(lines, difference.String())
	}
	if more := len(differences) - shownDifferences; more > 0 {
		lines = append(lines, "and "+text.Count(more, "more place"))
	}
	return text.Field("differs", strings.Join(lines, "\n"))
}
