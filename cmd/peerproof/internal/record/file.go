package record

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/peerproof/peerproof/fakes/appserver"
	"github.com/peerproof/peerproof/fakes/script"
	"github.com/peerproof/peerproof/internal/atomicfile"
	"github.com/peerproof/peerproof/internal/datafile"
)

const madeBy = "peerproof record"

// file is the script on disk. If it is shared, other launches add to it as well.
type file struct {
	path   string
	shared bool
	// saved is set once this launch has its place, which is index.
	saved bool
	index int
}

// recording is as much of a script as adding a launch needs. One launch is in Steps, so
// that it can be replayed any number of times.
type recording struct {
	MadeBy   string  `json:"x-made-by"`
	Release  string  `json:"release"`
	Launches []steps `json:"launches"`
	steps
}

type steps struct {
	Steps []json.RawMessage `json:"steps"`
}

// read returns no launches for a file that is not there.
func read(path string) (recording, error) {
	var found recording
	data, err := datafile.Read(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return found, nil
	case err != nil:
		return found, err
	case json.Unmarshal(data, &found) != nil || found.MadeBy != madeBy:
		return found, fmt.Errorf("%s is there already and is not a recording; choose another file", path)
	case found.Launches == nil:
		found.Launches = []steps{found.steps}
	}
	return found, nil
}

func (f *file) check() (err error) {
	if f.shared {
		_, err = read(f.path)
	}
	return err
}

func (f *file) save(played launch) error {
	var all recording
	if f.shared {
		unlock, err := lock(filepath.Dir(f.path))
		if err != nil {
			return err
		}
		defer unlock()
		if all, err = read(f.path); err != nil {
			return err
		}
	}
	if !f.saved || f.index >= len(all.Launches) {
		f.index, all.Launches = len(all.Launches), append(all.Launches, steps{})
	}
	own, err := datafile.Marshal(played.steps)
	if err == nil {
		all.Launches[f.index].Steps = nil
		err = json.Unmarshal(own, &all.Launches[f.index].Steps)
	}
	if err != nil {
		return err
	}
	all.Release = cmp.Or(played.release, all.Release, appserver.CodexVersion)
	data := all.format()
	// A script that is too large or too deep must not replace one that works.
	if _, err := appserver.Parse(f.path, data); err != nil {
		return err
	}
	if err = atomicfile.Write(f.path, data, 0o600); err == nil {
		f.saved = true
	}
	return err
}

// format writes one step to a line, which keeps a diff readable.
func (r recording) format() []byte {
	out := fmt.Appendf(nil, "{\n\"version\": %d,\n\"x-made-by\": %q,\n\"release\": %s,\n\"manual\": true,\n", script.Version, madeBy, script.JSONOf(r.Release))
	if len(r.Launches) == 1 {
		return fmt.Appendf(out, "%s\n}\n", r.Launches[0].format())
	}
	var launches [][]byte
	for _, launch := range r.Launches {
		launches = append(launches, fmt.Appendf(nil, "{%s}", launch.format()))
	}
	return fmt.Appendf(out, `"steps": [{"stderr":"fake codex: the recording has no launch ${launch}\n"}, {"exit":%d}],`+"\n\"launches\": [\n%s\n]\n}\n",
		appserver.ExitFailed, bytes.Join(launches, []byte(",\n")))
}

func (s steps) format() []byte {
	lines := make([][]byte, len(s.Steps))
	for i, step := range s.Steps {
		lines[i] = step
	}
	return fmt.Appendf(nil, "\"steps\": [\n  %s\n]", bytes.Join(lines, []byte(",\n  ")))
}

// Reset removes an earlier recording, so that the next launch is the first. It refuses any
// other file.
func Reset(path string) error {
	if _, err := read(path); err != nil {
		return err
	}
	if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return atomicfile.Check(path)
}
