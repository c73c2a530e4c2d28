package script

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
	"github.com/tidwall/gjson"

	"github.com/peerproof/peerproof/internal/text"
)

const (
	shownBytes       = 300
	shownDifferences = 8
)

// Difference is one place where a value does not fit a pattern.
type Difference struct {
	// Path is empty for the value as a whole.
	Path      string
	Want, Got JSON
}

// String reads like: params.model: expected "a", got "b"
func (d Difference) String() string {
	shown := func(j JSON) string { return text.Clip(cmp.Or(string(j), "nothing"), shownBytes) }
	return strings.TrimPrefix(fmt.Sprintf("%s: expected %s, got %s", d.Path, shown(d.Want), shown(d.Got)), ": ")
}

// Diff lists where a value does not fit a pattern. An object may have more members than
// its pattern, a list must have as many items, and null also fits an absent member. The
// empty pattern fits all. These objects of one member are operators:
//
//	{"$present": BOOL}  there is a value, or there is none
//	{"$exact": VALUE}   no more members at any depth, and no operators inside
//	{"$contains": X}    a string that holds the text X, or a list with an item that fits X
//	{"$regex": TEXT}    a string in which the RE2 expression is found
func Diff(pattern, value JSON) []Difference {
	if pattern == "" {
		return nil
	}
	return diff("", pattern.parse(), value.parse(), false)
}

// Fits reports whether [Diff] finds nothing.
func (j JSON) Fits(pattern JSON) bool { return len(Diff(pattern, j)) == 0 }

func diff(path string, want, got gjson.Result, exact bool) []Difference {
	var fits bool
	switch operator, operand := operatorOf(want); {
	case operator == "$exact" && !exact:
		return diff(path, operand, got, true)
	case operator != "" && !exact:
		fits = holds(operator, operand, got)
	case want.IsObject() && got.IsObject():
		return diffMembers(path, want, got, exact)
	case want.IsArray() && got.IsArray() && len(want.Array()) == len(got.Array()):
		var differences []Difference
		items := got.Array()
		for i, item := range want.Array() {
			differences = append(differences, diff(below(path, fmt.Sprint(i)), item, items[i], exact)...)
		}
		return differences
	case want.Type == gjson.Number && got.Type == gjson.Number:
		// Two integers are compared digit for digit, since a float would round them.
		fits = want.Raw == got.Raw || (strings.ContainsAny(want.Raw+got.Raw, ".eE") && want.Num == got.Num)
	default:
		fits = want.Type != gjson.JSON && want.Type == got.Type && want.Str == got.Str && (got.Exists() || !exact)
	}
	if fits {
		return nil
	}
	return []Difference{{Path: path, Want: JSON(want.Raw), Got: JSON(got.Raw)}}
}

func diffMembers(path string, want, got gjson.Result, exact bool) (differences []Difference) {
	members := got.Map()
	for key, member := range want.ForEach {
		differences = append(differences, diff(below(path, key.Str), member, members[key.Str], exact)...)
		delete(members, key.Str)
	}
	for key, member := range got.ForEach {
		if _, extra := members[key.Str]; extra && exact {
			differences = append(differences, Difference{Path: below(path, key.Str), Got: JSON(member.Raw)})
		}
	}
	return differences
}

func below(path, key string) string { return strings.TrimPrefix(path+"."+key, ".") }

// operatorOf leaves other keys with a $ alone: tool schemas have $ref and $schema.
func operatorOf(pattern gjson.Result) (string, gjson.Result) {
	if members := pattern.Map(); len(members) == 1 {
		for _, operator := range []string{"$present", "$exact", "$contains", "$regex"} {
			if operand, found := members[operator]; found {
				return operator, operand
			}
		}
	}
	return "", gjson.Result{}
}

func holds(operator string, operand, got gjson.Result) bool {
	switch {
	case operator == "$present":
		return got.Exists() == operand.Bool()
	case operator == "$regex":
		found, _ := regexp.MatchString(operand.Str, got.Str) // CheckPatterns has seen it.
		return found && got.Type == gjson.String
	case got.IsArray():
		return slices.ContainsFunc(got.Array(), func(item gjson.Result) bool { return diff("", operand, item, false) == nil })
	default:
		return got.Type == gjson.String && operand.Type == gjson.String && strings.Contains(got.Str, operand.Str)
	}
}

// CheckPatterns is for the Check of a step that has patterns.
func CheckPatterns(patterns ...JSON) (err error) {
	for _, pattern := range patterns {
		switch operator, operand := operatorOf(pattern.parse()); {
		case operator == "$present" && !operand.IsBool():
			err = fmt.Errorf("$present takes true or false, not %.60s", operand.Raw)
		case operator == "$regex" && operand.Type != gjson.String:
			err = fmt.Errorf("$regex takes text, not %.60s", operand.Raw)
		case operator == "$regex":
			_, err = regexp.Compile(operand.Str)
		case operator != "$exact" && pattern.parse().Type == gjson.JSON:
			for _, member := range pattern.parse().ForEach {
				err = cmp.Or(err, CheckPatterns(JSON(member.Raw)))
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Nearest explains why none of the messages served: it shows the one that came closest
// to the pattern, and how it differs.
func Nearest(pattern JSON, messages []JSON) string {
	lines := text.Field("expected", text.Clip(string(pattern), shownBytes)) + "\n"
	var nearest JSON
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
		return lines + text.Field("nearest", text.Clip(string(nearest), shownBytes)) + "\n" + differs(Diff(pattern, nearest))
	}
}

// distance puts the right method or id first, then a method with a similar name.
func distance(pattern, message JSON) (total int) {
	const wrongKind, perLetter, longestMethod = 1 << 20, 1 << 10, 100
	for _, difference := range Diff(pattern, message) {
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

func differs(differences []Difference) string {
	var lines []string
	for _, difference := range differences[:min(len(differences), shownDifferences)] {
		lines = append(lines, difference.String())
	}
	if more := len(differences) - shownDifferences; more > 0 {
		lines = append(lines, "and "+text.Count(more, "more place"))
	}
	return text.Field("differs", strings.Join(lines, "\n"))
}
