// Engines compares the CPU time that the reference host and Codex's spend on pure
// computation: engines PEERPROOF CODEX-HOST [ARG...]
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"slices"
	"time"

	"github.com/peerproof/peerproof/fakes/codeclient"
	"github.com/peerproof/peerproof/fakes/delegate"
	"github.com/peerproof/peerproof/spec/codewire"
)

const rounds = 3

var workloads = []struct{ name, source string }{
	{"arithmetic, 10 million steps", `let n = 0; for (let i = 0; i < 1e7; i++) n = (n + i * 7) % 1000003; text(n)`},
	{"JSON round trip and filter, 5 times 20,000 rows", `const rows = Array.from({length: 2e4}, (_, id) => ({id, name: "row " + id, tags: [id % 7]}));
		for (let i = 0; i < 5; i++) text(JSON.parse(JSON.stringify(rows)).filter((row) => row.tags[0] === i).length)`},
	{"sort of 200,000 numbers", `text(Array.from({length: 2e5}, (_, i) => i * 7919 % 100003).sort((a, b) => a - b)[1000])`},
	{"regular expression over 5 MB", `text("some words and id-12345 ".repeat(2e5).match(/id-\d+/g).length)`},
}

func main() {
	if len(os.Args) < 3 {
		log.Fatal("usage: engines PEERPROOF CODEX-HOST [ARG...]")
	}
	hosts := [2][]string{{os.Args[1], "reference", "code-mode-host"}, os.Args[2:]}
	fmt.Println("| Work | QuickJS | V8 | Ratio |\n|---|---|---|---|")
	for _, work := range workloads {
		var times [2][]time.Duration
		var outputs [2][]string
		for range rounds {
			for side, host := range hosts {
				idle, _, idleErr := measure(host, "")
				busy, output, busyErr := measure(host, work.source)
				if err := errors.Join(idleErr, busyErr); err != nil {
					log.Fatalf("%s: %v", host[0], err)
				}
				times[side], outputs[side] = append(times[side], busy-idle), output
			}
		}
		if !slices.Equal(outputs[0], outputs[1]) {
			log.Fatalf("%s: the engines disagree: %q", work.name, outputs)
		}
		ours, theirs := median(times[0]), median(times[1])
		fmt.Printf("| %s | %d ms | %d ms | %.0f |\n", work.name, ours.Milliseconds(), theirs.Milliseconds(), float64(ours)/float64(theirs))
	}
}

func median(times []time.Duration) time.Duration {
	return slices.Sorted(slices.Values(times))[len(times)/2]
}

// measure returns the CPU time of a whole host that runs one cell, its workers included.
func measure(argv []string, source string) (time.Duration, []string, error) {
	host := exec.Command(argv[0], append(slices.Clone(argv[1:]), "--listen", "grpc+stdio://")...)
	host.Env = []string{"PATH=" + os.Getenv("PATH")}
	stdin, inErr := host.StdinPipe()
	stdout, outErr := host.StdoutPipe()
	if err := errors.Join(inErr, outErr, host.Start()); err != nil {
		return 0, nil, err
	}
	client, err := codeclient.AttachGRPC(stdout, stdin, codeclient.Options{})
	if err != nil {
		return 0, nil, err
	}
	outcome, err := runCell(client, source)
	client.Close()
	if err = errors.Join(err, host.Wait()); err == nil && (outcome.State != codewire.Completed || outcome.Error != nil) {
		err = fmt.Errorf("the cell did not succeed: %+v", outcome)
	}
	return host.ProcessState.UserTime() + host.ProcessState.SystemTime(), outcome.Texts(), err
}

func runCell(host codewire.Host, source string) (codewire.Outcome, error) {
	ctx := context.Background()
	session, err := host.Open(ctx, codewire.SessionOptions{})
	if err != nil {
		return codewire.Outcome{}, err
	}
	cell, err := session.Execute(ctx, codewire.ExecuteRequest{CallID: "call", Source: source, YieldTime: new(10 * time.Minute)}, delegate.New(delegate.Options{}))
	if err != nil {
		return codewire.Outcome{}, err
	}
	return cell.Outcome()
}
