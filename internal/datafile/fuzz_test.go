package datafile_test

import (
	"bytes"
	"errors"
	"testing"

	"github.com/peerproof/peerproof/internal/datafile"
)

// FuzzParse wants every error to be placed in the file, and a value to survive being
// written as JSON and read again.
func FuzzParse(f *testing.F) {
	for _, seed := range []string{
		"version: 1\nname: a\nargs: [a, 'b']\nwait: 1s\n", "\xff\xfev\x00:\x00 \x001\x00", "```yaml\nversion: 1\n```",
		"x-a: &a {b: [1, ~]}\nenv: {<<: *a}\n", `{"version": 1, /* c */ "n": 18446744073709551616, "s": "\ud83d\ude42",} // d`,
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		_, _, err := parse(string(data))
		if _, placed := errors.AsType[*datafile.Error](err); err != nil && !placed {
			t.Fatal(err)
		}
		once, err := asJSON(data)
		if err != nil {
			return
		}
		if twice, err := asJSON(once); err != nil || !bytes.Equal(once, twice) {
			t.Fatalf("%s became %s: %v", once, twice, err)
		}
	})
}

func asJSON(data []byte) ([]byte, error) {
	root, err := datafile.Root("f", data)
	if err != nil {
		return nil, err
	}
	return root.JSON()
}
