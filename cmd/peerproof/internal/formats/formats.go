// Package formats lists Peerproof's file formats, and checks a file without running it.
package formats

import (
	"bufio"
	"bytes"
	"os"
	"slices"
	"strconv"

	"github.com/peerproof/peerproof/fakes/appserver"
	"github.com/peerproof/peerproof/fakes/clientscript"
	"github.com/peerproof/peerproof/fakes/model"
	"github.com/peerproof/peerproof/internal/datafile"
	"github.com/peerproof/peerproof/internal/text"
	"github.com/peerproof/peerproof/suites/report"
	"github.com/peerproof/peerproof/suites/target"
)

// Format is one kind of file.
type Format struct {
	Name string
	// Check reads the file as the command that uses it does.
	Check func(path string) error
}

func checker[T any](load func(string) (T, error)) func(string) error {
	return func(path string) error {
		_, err := load(path)
		return err
	}
}

var (
	// typed are the formats that people write, which refuse an unknown key.
	typed = []Format{
		{"target", checker(target.Load)},
		{"baseline", checker(target.LoadBaseline)},
		{"app-server", checker(appserver.Load)},
		{"model", checker(model.Load)},
		{"orchestrator", checker(clientscript.LoadOrchestrator)},
		{"delegate", checker(clientscript.LoadDelegate)},
	}
	reportFormat       = Format{"report", checker(report.Load)}
	journalFormat      = Format{"journal", checkLines(checkEntry)}
	modelJournalFormat = Format{"model-journal", checkLines(checkRequest)}
)

// All lists the formats.
func All() []Format {
	return append(slices.Clone(typed), reportFormat, journalFormat, modelJournalFormat)
}

// Names are those of [All].
func Names() (names []string) {
	for _, format := range All() {
		names = append(names, format.Name)
	}
	return names
}

// Find looks a format up. The error suggests a name.
func Find(name string) (Format, error) {
	if i := slices.Index(Names(), name); i >= 0 {
		return All()[i], nil
	}
	return Format{}, text.CheckName("format", name, Names())
}

// Check finds out what a file is, and checks it as that. It returns each format that the
// file is valid in or, with the error, the one that it comes closest to. That is none if
// no format gets further than the others.
func Check(path string) (names []string, err error) {
	candidates, err := candidatesFor(path)
	var closest []string
	furthest := -1
	for _, format := range candidates {
		own := format.Check(path)
		switch line := reach(own); {
		case own == nil:
			names = append(names, format.Name)
		case line > furthest:
			closest, furthest, err = []string{format.Name}, line, own
		case line == furthest:
			closest = append(closest, format.Name)
		}
	}
	if names != nil {
		return names, nil
	}
	if len(closest) > 1 {
		return nil, err
	}
	return closest, err
}

var blamedLine = text.Pattern(`:(\d+): `)

// reach says how much of a file a loader accepted before its error.
func reach(err error) (score int) {
	if err == nil {
		return 0
	}
	if found := blamedLine().FindStringSubmatch(err.Error()); found != nil {
		score, _ = strconv.Atoi(found[1])
	}
	// On one line, a loader that has a guess is nearer than one that has none.
	if score *= 2; !unknownWithNoGuess().MatchString(err.Error()) {
		score++
	}
	return score
}

var (
	unknownWithNoGuess = text.Pattern(`unknown (key|step) "[^"]*"($|; the choices)`)
	schemaName         = text.Pattern(`\$schema"?\s*[=:][^\n]*?([a-z-]+)\.schema\.json`)
	journalStart       = text.Pattern(`^\{"version":\d+,"(time|number)":`)
	reportStart        = text.Pattern(`"(peerproof|results)"\s*:`)
)

// candidatesFor goes by the schema that the file names, and then by its keys and verbs.
func candidatesFor(path string) ([]Format, error) {
	head := readHead(path)
	if start := journalStart().FindSubmatch(head); start != nil {
		return []Format{map[string]Format{"time": journalFormat, "number": modelJournalFormat}[string(start[1])]}, nil
	}
	if named := schemaName().FindSubmatch(head); named != nil {
		if format, err := Find(string(named[1])); err == nil {
			return []Format{format}, nil
		}
	}
	data, err := datafile.Read(path)
	if err != nil {
		return nil, err
	}
	root, err := datafile.Root(path, data)
	if err != nil && reportStart().Match(head) { // A report may be larger than the other files.
		return []Format{reportFormat}, nil
	}
	if err != nil {
		return nil, err
	}
	entries, _ := root.Entries()
	for _, entry := range entries {
		if format, err := Find(telling(entry)); err == nil {
			return []Format{format}, nil
		}
	}
	return typed, nil
}

// telling names the one format that can have the entry, if there is just one.
func telling(entry datafile.Entry) string {
	if entry.Key != "steps" {
		return map[string]string{
			"roles": "target", "known": "baseline", "results": "report", "responses": "model", "otherwise": "model",
			"turns": "app-server", "launches": "app-server", "manual": "app-server",
		}[entry.Key]
	}
	steps, _ := entry.Value.Items()
	for _, step := range steps {
		keys, _ := step.Entries()
		for _, key := range keys {
			if name := map[string]string{"connect": "orchestrator", "open": "delegate"}[key.Key]; name != "" {
				return name
			}
		}
	}
	return ""
}

// readHead drops zero bytes, so that the ASCII in UTF-16 can be searched too.
func readHead(path string) []byte {
	file, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer file.Close()
	head, _ := bufio.NewReader(file).Peek(1024) // A file may be shorter.
	return bytes.ReplaceAll(head, []byte{0}, nil)
}
