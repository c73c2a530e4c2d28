// Compatibility runs the suites on real programs and prints the compatibility page.
//
//	compatibility PEERPROOF NAME=TARGET-FILE...
//
// An empty file name stands for the built-in reference. A run that disagrees with its
// baseline is an error, so that the page accuses nobody of what was not just seen.
package main

import (
	"bytes"
	"fmt"
	"log"
	"os"
	"os/exec"
	"strings"

	"github.com/peerproof/peerproof/suites/report"
)

// run is one target's report.
type run struct {
	name, file string
	report     report.Report
}

func main() {
	if log.SetFlags(0); len(os.Args) < 3 {
		log.Fatal("usage: compatibility PEERPROOF NAME=TARGET-FILE...")
	}
	var runs []run
	for _, arg := range os.Args[2:] {
		var r run
		r.name, r.file, _ = strings.Cut(arg, "=")
		log.Println("checking", r.name, r.file)
		if err := r.execute(os.Args[1]); err != nil {
			log.Fatalf("%s: %v", r.name, err)
		}
		runs = append(runs, r)
	}
	fmt.Print(page(runs))
}

func (r *run) execute(peerproof string) error {
	command := exec.Command(peerproof, "run", "--strict", "--json", "-")
	if r.file != "" {
		command.Args = append(command.Args, "--target", r.file)
	}
	var console bytes.Buffer
	command.Stderr = &console
	output, err := command.Output()
	if err != nil {
		return fmt.Errorf("%w\n%s", err, &console)
	}
	r.report, err = report.Read(bytes.NewReader(output))
	return err
}
