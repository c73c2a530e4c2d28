//go:build unix

package execwire_test

import (
	"fmt"
	"testing"

	"pgregory.net/rapid"

	_ "github.com/peerproof/peerproof/internal/seeded"
	"github.com/peerproof/peerproof/spec/execwire"
)

func TestAnyPathSurvivesItsURI(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		path := "/tmp/" + string(rapid.SliceOf(rapid.ByteMin(1)).Draw(t, "name"))
		if got, err := execwire.FileURIOf(path).Path(); err != nil || got != path {
			t.Fatalf("%q became %q, %v", path, got, err)
		}
	})
}

func TestOtherFormsAreRefused(t *testing.T) {
	for _, uri := range []execwire.FileURI{
		"", "/tmp", "file:tmp", "http://localhost/tmp", "file://host/tmp", "file://user@localhost/tmp",
		"file:///C:/tmp", "file:///tmp?", "file:///tmp#x", "file:///a%00b", "file:///%zz",
	} {
		if path, err := uri.Path(); err == nil {
			t.Errorf("%q was read as %q", uri, path)
		}
	}
}

func ExampleFileURIOf() {
	fmt.Println(execwire.FileURIOf("/srv/my project"))
	// Output: file:///srv/my%20project
}
