package formats

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/peerproof/peerproof/fakes/appserver"
	"github.com/peerproof/peerproof/fakes/model"
	"github.com/peerproof/peerproof/internal/datafile"
)

// checkLines reads one entry at a time, since a journal has no limit on its size.
func checkLines[T any](check func(T) error) func(string) error {
	return func(path string) error {
		file, err := os.Open(path)
		if err != nil {
			return err
		}
		defer file.Close()
		for line, decoder := 1, json.NewDecoder(file); ; line++ {
			var entry T
			switch err = decoder.Decode(&entry); {
			case errors.Is(err, io.EOF):
				return nil
			case errors.Is(err, io.ErrUnexpectedEOF):
				err = errors.New("this entry is cut short")
			case err == nil:
				err = check(entry)
			}
			if err != nil {
				return &datafile.Error{File: path, Line: line, Cause: err}
			}
		}
	}
}

func checkVersion(version, newest int) error {
	if version < 1 || version > newest {
		return fmt.Errorf("%d is not a journal version that this Peerproof reads", version)
	}
	return nil
}

func checkEntry(entry appserver.Entry) (err error) {
	if entry.Kind == "" || entry.Time.IsZero() {
		err = errors.New(`an entry needs an "event" and a "time"`)
	}
	return cmp.Or(checkVersion(entry.Version, appserver.JournalVersion), err)
}

type requestEntry struct {
	Version int `json:"version"`
	model.Request
}

func checkRequest(entry requestEntry) (err error) {
	if entry.Number < 1 || entry.Body == "" {
		err = errors.New(`an entry needs a "number" and a "body"`)
	}
	return cmp.Or(checkVersion(entry.Version, 1), err)
}
