package target

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/peerproof/peerproof/internal/datafile"
	"github.com/peerproof/peerproof/internal/text"
	"github.com/peerproof/peerproof/spec"
)

const newestBaselineVersion = 1

// Baseline maps the id of each rule that is known to be broken to the reason.
type Baseline map[string]string

// LoadBaseline reads a baseline file. An error gives file, line and cause.
func LoadBaseline(path string) (Baseline, error) {
	var written struct {
		Known []struct {
			Rule   string `yaml:"rule,required"`
			Reason string `yaml:"reason,required"`
		} `yaml:"known,required"`
	}
	file, err := datafile.Load(path, newestBaselineVersion, &written)
	if err != nil {
		return nil, err
	}
	baseline := Baseline{}
	for i, entry := range written.Known {
		err := checkKnown(entry.Rule, entry.Reason)
		if _, repeated := baseline[entry.Rule]; repeated {
			err = fmt.Errorf("%s is listed twice", entry.Rule)
		}
		if err != nil {
			return nil, file.At(err, "known", strconv.Itoa(i), "rule")
		}
		baseline[entry.Rule] = strings.TrimSpace(entry.Reason)
	}
	return baseline, nil
}

func checkKnown(id, reason string) error {
	if strings.ContainsAny(id, "*?") {
		return fmt.Errorf("%q is a glob; list each rule, so that a new failure is not excused too", id)
	}
	if _, known := spec.Lookup(id); !known {
		return text.CheckName("rule", id, spec.IDs())
	}
	if strings.TrimSpace(reason) == "" {
		return fmt.Errorf("%s needs a reason", id)
	}
	return nil
}
