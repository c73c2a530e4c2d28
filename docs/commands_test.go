//go:build interop

package docs

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/peerproof/peerproof/internal/proc"
	"github.com/peerproof/peerproof/internal/text"
)

var (
	fencedBlock = regexp.MustCompile("(?ms)^```(\\w*) *([^\n]*)\n(.*?)^```$")
	otherStatus = regexp.MustCompile(`(?m)^(.*\S) +# exit status (\d+)$`)
)

// scriptOf turns a page into a shell script. A block marked file=NAME writes that file.
// A block of sh is run, unless it is marked skip="REASON"; each command must succeed,
// or end in the comment "# exit status N".
func scriptOf(page string) (script string, runs bool) {
	for _, block := range fencedBlock.FindAllStringSubmatch(page, -1) {
		language, mark, body := block[1], block[2], block[3]
		if name, isFile := strings.CutPrefix(mark, "file="); isFile {
			script += fmt.Sprintf("mkdir -p %s; printf %%s %s >%s\n", text.Command(filepath.Dir(name)), text.Command(body), text.Command(name))
		} else if language == "sh" && !strings.HasPrefix(mark, "skip=") {
			script, runs = script+otherStatus.ReplaceAllString(body, `status=0; { $1; } || status=$$?; test $$status = $2`), true
		}
	}
	return script, runs
}

// TestCommandsOfEachPageWork runs a page's commands in order, in an empty folder that
// links to the examples. testdata/bin stands in for the reader's own programs.
func TestCommandsOfEachPageWork(t *testing.T) {
	clone, err := filepath.Abs("..")
	if err != nil {
		t.Fatal(err)
	}
	path := os.Getenv("PATH")
	for _, dir := range []string{"bin", "docs/testdata/bin", ".interop/codex-0.177.3/node_modules/.bin"} {
		path = filepath.Join(clone, dir) + ":" + path
	}
	for _, page := range pages() {
		script, runs := scriptOf(read(t, page))
		if !runs {
			continue
		}
		t.Run(strings.TrimPrefix(page, "../"), func(t *testing.T) {
			dir, codexHome := t.TempDir(), t.TempDir()
			if err := os.Symlink(filepath.Join(clone, "examples"), filepath.Join(dir, "examples")); err != nil {
				t.Fatal(err)
			}
			// As a tree, so that a server which a failed page has left running goes too.
			shell, err := proc.Start(proc.Command{
				Argv: []string{"env", "PATH=" + path, "PEERPROOF_CLONE=" + clone, "CODEX_HOME=" + codexHome, "GOPROXY=off", "GOSUMDB=off",
					"bash", "-exo", "pipefail", "-c", "exec >log 2>&1\n" + script},
				Env: os.Environ(), Dir: dir,
			})
			if err != nil {
				t.Fatal(err)
			}
			defer shell.Close()
			shell.Stdin.Close()
			if exit := shell.Exit(); exit != (proc.Exit{}) {
				log := read(t, filepath.Join(dir, "log"))
				t.Errorf("the page's commands %v:\n%s", exit, log[max(0, len(log)-4000):])
			}
		})
	}
}
