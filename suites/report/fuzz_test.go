package report

import (
	"bytes"
	"encoding/xml"
	"errors"
	"io"
	"testing"
)

// Whatever is read can be shown in every format, and survives being written and read again.
func FuzzRead(f *testing.F) {
	var whole bytes.Buffer
	if err := sample().WriteJSON(&whole); err != nil {
		f.Fatal(err)
	}
	f.Add(whole.Bytes())
	f.Add([]byte(withResults(minimal)))
	f.Add([]byte(`{"version":1,"part":{"index":2,"count":2,"rules":["x/y/z","a/b/c"]},"results":[` + minimal + `]}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		r, err := Read(bytes.NewReader(data))
		if err != nil {
			return
		}
		for _, write := range []func(io.Writer) error{plainText(r), r.WriteHTML, r.WriteMarkdown} {
			if shown := render(t, write); bytes.ContainsAny([]byte(shown), "\x1b\x00") {
				t.Fatalf("a control character got through: %q", shown)
			}
		}
		for junit := xml.NewDecoder(bytes.NewBufferString(render(t, r.WriteJUnit))); err == nil; {
			_, err = junit.Token()
		}
		if !errors.Is(err, io.EOF) {
			t.Fatalf("the JUnit file is not XML: %v", err)
		}
		again, err := Read(bytes.NewBufferString(render(t, r.WriteJSON)))
		if diff := Compare(r, again); err != nil || len(diff.Changes) > 0 || again.ExitStatus() != r.ExitStatus() {
			t.Fatalf("read again: %v, %+v", err, diff)
		}
		_, _ = Merge(Named{Report: r}) // It may refuse, but not panic.
	})
}
