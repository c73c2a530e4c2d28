package main

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"

	"github.com/peerproof/peerproof/internal/text"
	"github.com/peerproof/peerproof/suites/report"
	"github.com/peerproof/peerproof/suites/target"
)

// oldBaseline is what the file of --write-baseline holds. One that cannot be read as a
// baseline is never replaced.
func (f *reportFiles) oldBaseline() (target.Baseline, error) {
	switch info, err := os.Stat(f.baseline); {
	case f.baseline == standardOutput, err == nil && !info.Mode().IsRegular():
		return nil, errors.New("--write-baseline needs a plain file, since it keeps the reasons that are there")
	case errors.Is(err, fs.ErrNotExist), err == nil && info.Size() == 0:
		return nil, nil
	}
	old, err := target.LoadBaseline(f.baseline)
	if err != nil {
		return nil, fmt.Errorf("--write-baseline replaces only a valid baseline: %w", err)
	}
	return old, nil
}

func (f *reportFiles) writeBaseline(result report.Report, inUse target.Baseline) error {
	// Read again, since the file may have been edited during the run.
	old, err := f.oldBaseline()
	if err != nil {
		return err
	}
	before := target.Baseline{}
	maps.Copy(before, inUse)
	maps.Copy(before, old)
	after, err := before.After(result)
	if err == nil {
		err = after.Save(f.baseline)
	}
	if err != nil {
		return fmt.Errorf("%s was not written: %w", f.baseline, err)
	}
	kept := 0
	for id := range old {
		if _, stays := after[id]; stays {
			kept++
		}
	}
	_, err = fmt.Fprintf(f.consoleStream(), "%s now lists %s: %d added, %d removed.\n",
		text.Printable(f.baseline), text.Count(len(after), "rule"), len(after)-kept, len(old)-kept)
	return err
}
