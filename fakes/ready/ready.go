// Package ready holds scripts for the fake app-server, one for each trouble that a client
// should be able to stand.
package ready

import (
	"embed"
	"io/fs"
	"strings"

	"github.com/peerproof/peerproof/fakes/appserver"
	"github.com/peerproof/peerproof/internal/text"
)

//go:embed scripts/*.yaml
var files embed.FS

// Script is one ready script.
type Script struct {
	Name string
	// Summary is one sentence on what the fake does.
	Summary string
	// Source is the YAML, with its comments.
	Source string
}

// All lists the scripts in order of name.
func All() []Script {
	var all []Script
	entries, _ := fs.ReadDir(files, "scripts") // Embedded files can always be read.
	for _, entry := range entries {
		source, _ := files.ReadFile("scripts/" + entry.Name())
		first, _, _ := strings.Cut(string(source), "\n")
		all = append(all, Script{Name: strings.TrimSuffix(entry.Name(), ".yaml"), Summary: strings.Trim(first, "# \r"), Source: string(source)})
	}
	return all
}

// Find looks a script up. The error suggests a name.
func Find(name string) (Script, error) {
	var names []string
	for _, script := range All() {
		if script.Name == name {
			return script, nil
		}
		names = append(names, script.Name)
	}
	return Script{}, text.CheckName("ready script", name, names)
}

// Load gives the named script as [appserver.Install] takes it.
func Load(name string) (appserver.Script, error) {
	script, err := Find(name)
	if err != nil {
		return appserver.Script{}, err
	}
	return appserver.Parse(name, []byte(script.Source))
}
