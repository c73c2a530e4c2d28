package script_test

import (
	"fmt"
	"testing"

	"github.com/peerproof/peerproof/fakes/script"
)

func TestPatterns(t *testing.T) {
	const value script.JSON = `{"n":9007199254740993,"f":1.0,"s":"abc","list":[{"a":1,"b":2}],"nil":null,"$ref":"#"}`
	for pattern, want := range map[script.JSON]bool{
		`{"n":9007199254740993}`: true, `{"n":9007199254740992}`: false, `{"f":1}`: true, `{"f":"1.0"}`: false,
		`{"absent":null}`: true, `{"s":null}`: false, `{"absent":{}}`: false, `{"list":[]}`: false, `{"list":[{"a":1}]}`: true,
		`{"list":{"$exact":[{"a":1}]}}`: false, `{"list":{"$contains":{"b":2}}}`: true, `{"s":{"$contains":"bc"}}`: true,
		`{"s":{"$regex":"^b"}}`: false, `{"n":{"$regex":""}}`: false, `{"nil":{"$present":true}}`: true, `{"nil":{"$present":false}}`: false,
		`{"$ref":"#"}`: true,
	} {
		if value.Fits(pattern) != want {
			t.Errorf("%s: %v", pattern, script.Diff(pattern, value))
		}
	}
}

func ExampleDiff() {
	for _, difference := range script.Diff(`{"model":"a","input":{"$contains":"hi"}}`, `{"model":"b","input":["hi"],"more":1}`) {
		fmt.Println(difference)
	}
	// Output: model: expected "a", got "b"
}

func ExampleJSON() {
	request := script.JSONf(`{"id":%v,"params":{"model":%v}}`, 9007199254740993, "a")
	fmt.Println(request.Get("id"), request.Get("params.model").Text())
	fmt.Println(request.Merge(`{"params":{"effort":"low"}}`))
	// Output:
	// 9007199254740993 a
	// {"id":9007199254740993,"params":{"model":"a","effort":"low"}}
}
