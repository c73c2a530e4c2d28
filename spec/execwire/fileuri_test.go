//go:build unix

package execwire_test

import (
	"fmt"
	"net/url"
	"slices"
	"strings"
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

func FuzzFileURI(f *testing.F) {
	for _, uri := range []string{"file:///a%20b/", "FILE://LocalHost/%2Fa", "file:/C%3A", "file:///a?b"} {
		f.Add(uri)
	}
	f.Fuzz(func(t *testing.T, uri string) {
		path, err := execwire.FileURI(uri).Path()
		if err != nil {
			return
		}
		// Nothing of the URI is dropped but its scheme and host.
		whole, _ := url.PathUnescape(uri)
		head, isEnd := strings.CutSuffix(whole, path)
		if !isEnd || !slices.Contains([]string{"file:", "file://", "file://localhost"}, strings.ToLower(head)) || path[0] != '/' || strings.Contains(path, "\x00") {
			t.Fatalf("it was read as %q", path)
		}
		if again, err := execwire.FileURIOf(path).Path(); err != nil || again != path {
			t.Fatalf("%q reads back as %q, %v", path, again, err)
		}
	})
}

func ExampleFileURIOf() {
	fmt.Println(execwire.FileURIOf("/srv/my project"))
	// Output: file:///srv/my%20project
}
