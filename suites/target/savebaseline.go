package target

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/peerproof/peerproof/internal/atomicfile"
	"github.com/peerproof/peerproof/internal/datafile"
	"github.com/peerproof/peerproof/internal/text"
	"github.com/peerproof/peerproof/suites/report"
)

// After is the baseline that a run calls for. It lists the rules that were broken, with
// their reasons so far or else with what was seen, and drops those that held. Any other
// rule keeps its entry. It is an error if the run did not finish or exercised no rule.
func (b Baseline) After(run report.Report) (Baseline, error) {
	const maxReasonBytes = 200
	if run.Unfinished {
		return nil, errors.New("the run did not finish")
	}
	after, exercised := Baseline{}, false
	maps.Copy(after, b)
	for _, result := range run.Results {
		switch {
		case result.Verdict.Held():
			exercised = true
			delete(after, result.Rule)
		case result.Verdict.Broken():
			exercised = true
			seen := "Not yet explained. Seen: " + text.Clip(strings.Join(strings.Fields(strings.ReplaceAll(result.Message, "\n", "; ")), " "), maxReasonBytes)
			after[result.Rule] = cmp.Or(b[result.Rule], result.Reason, strings.TrimSpace(seen))
		}
	}
	if !exercised {
		return nil, errors.New("no rule was exercised")
	}
	return after, nil
}

type baselineFile struct {
	Version int          `yaml:"version" json:"version"`
	Known   []knownEntry `yaml:"known" json:"known"`
}

type knownEntry struct {
	Rule   string `yaml:"rule" json:"rule"`
	Reason string `yaml:"reason" json:"reason"`
}

// Save writes the baseline whole or not at all, as JSON if the name ends in .json. A
// YAML file that is there keeps its order and its comments, and new entries go last.
func (b Baseline) Save(path string) error {
	file := baselineFile{Version: newestBaselineVersion, Known: []knownEntry{}}
	for _, id := range slices.Sorted(maps.Keys(b)) {
		if err := checkKnown(id, b[id]); err != nil {
			return err
		}
		file.Known = append(file.Known, knownEntry{id, b[id]})
	}
	old, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	var data []byte
	if strings.EqualFold(filepath.Ext(path), ".json") {
		data, err = json.MarshalIndent(file, "", "  ")
		data = append(data, '\n')
	} else if data = b.edit(old, file.Known); data == nil {
		data, err = encodeYAML(file)
	}
	if err != nil {
		return err
	}
	return atomicfile.Write(path, data, 0o666)
}

// edit returns nil if the old text cannot be made to say what the baseline does, as
// when an entry that goes holds an anchor.
func (b Baseline) edit(old []byte, entries []knownEntry) []byte {
	var document yaml.Node
	if yaml.Unmarshal(bytes.ReplaceAll(old, []byte("\r\n"), []byte("\n")), &document) != nil || len(document.Content) == 0 {
		return nil
	}
	root := document.Content[0].Content
	key := slices.IndexFunc(root, func(node *yaml.Node) bool { return node.Value == "known" })
	if key < 0 || key+1 == len(root) {
		return nil
	}
	list, listed := root[key+1], map[string]bool{}
	list.Style = 0
	list.Content = slices.DeleteFunc(list.Content, func(node *yaml.Node) bool {
		var entry knownEntry
		stays := node.Decode(&entry) == nil && b[entry.Rule] == strings.TrimSpace(entry.Reason)
		listed[entry.Rule] = stays
		return !stays
	})
	for _, entry := range entries {
		if node := new(yaml.Node); !listed[entry.Rule] && node.Encode(entry) == nil {
			list.Content = append(list.Content, node)
		}
	}
	data, err := encodeYAML(&document)
	if err != nil || !b.isSaidBy(data) {
		return nil
	}
	return data
}

func (b Baseline) isSaidBy(data []byte) bool {
	var file struct {
		Known []knownEntry `yaml:"known,required"`
	}
	_, err := datafile.Parse("", data, newestBaselineVersion, &file)
	return err == nil && len(file.Known) == len(b) &&
		!slices.ContainsFunc(file.Known, func(entry knownEntry) bool { return b[entry.Rule] != strings.TrimSpace(entry.Reason) })
}

func encodeYAML(value any) ([]byte, error) {
	var data bytes.Buffer
	encoder := yaml.NewEncoder(&data)
	encoder.SetIndent(2)
	err := errors.Join(encoder.Encode(value), encoder.Close())
	return data.Bytes(), err
}
