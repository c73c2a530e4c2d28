package appserver

import (
	"os"
	"reflect"
	"regexp"
	"strings"
	"testing"
)

func TestTheManualHasValidScriptsAndEveryOption(t *testing.T) {
	data, err := os.ReadFile("../../docs/scripting-fakes.md")
	if err != nil {
		t.Fatal(err)
	}
	page := string(data)
	scripts := regexp.MustCompile("(?s)```yaml\n(.*?)```").FindAllStringSubmatch(page, -1)
	if scripts == nil {
		t.Fatal("the page has no script")
	}
	for _, match := range scripts {
		if _, err := Parse("the manual", []byte(match[1])); err != nil {
			t.Error(err)
		}
	}
	for _, step := range language.Steps() {
		var row string
		for i, field := range reflect.VisibleFields(reflect.TypeOf(step)) {
			key, _, _ := strings.Cut(field.Tag.Get("yaml"), ",")
			if i == 0 {
				row = regexp.MustCompile("(?m)^\\| `" + key + ": .*").FindString(page)
			}
			if !strings.Contains(row, "`"+key) {
				t.Errorf("%T: the page leaves out %s", step, key)
			}
		}
	}
}
