package script

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/peerproof/peerproof/internal/text"
)

// Difference is one place where a value does not fit a pattern.
type Difference struct {
	// Path is empty for the value as a whole.
	Path      string
	Want, Got JSON
}

// String reads like: params.model: expected "a", got "b"
func (d Difference) String() string {
	const shownBytes = 300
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
		found, _ := regexp.MatchString(operand.Str, got.Str) // A bad expression fits nothing.
		return found && got.Type == gjson.String
	case got.IsArray():
		return slices.ContainsFunc(got.Array(), func(item gjson.Result) bool { return diff("", operand, item, false) == nil })
	default:
		return got.Type == gjson.String && operand.Type == gjson.String && strings.Contains(got.Str, operand.Str)
	}
}
