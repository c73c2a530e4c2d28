//go:build linux

// Bench measures the reference against real Codex, over stdio. The two sides take
// turns within one run, so that a busy machine affects both alike.
//
//	bench PEERPROOF CODEX-BIN-FOLDER
package main

import (
	"fmt"
	"log"
	"os"
	"path/filepath"
	"slices"
)

const rounds = 15

// side is the commands of one implementation.
type side struct{ execServer, codeModeHost []string }

// row is one figure. The goal is the least that Codex's figure over ours should be.
type row struct {
	work, unit string
	goal       float64
}

var (
	startup = row{"start to the `initialize` reply", "ms", 1}
	spawn   = row{"`/bin/true`, start to `process/closed`", "ms", 3}
	stream  = row{"64 MiB of output streamed", "ms", 3}
	memory  = row{"peak memory over those", "MB", 1}
	cell    = row{"one trivial cell, round trip", "ms", 2}
)

type samples map[row][]float64

func (s samples) add(r row, value float64) { s[r] = append(s[r], value) }

func (s samples) median(r row) float64 {
	sorted := slices.Sorted(slices.Values(s[r]))
	return sorted[len(sorted)/2]
}

func main() {
	if log.SetFlags(0); len(os.Args) != 3 {
		log.Fatal("usage: bench PEERPROOF CODEX-BIN-FOLDER")
	}
	peerproof, codex := os.Args[1], os.Args[2]
	sides := [2]side{
		{[]string{filepath.Join(codex, "codex"), "exec-server"}, []string{filepath.Join(codex, "codex-code-mode-host")}},
		{[]string{peerproof, "reference", "exec-server"}, []string{peerproof, "reference", "code-mode-host"}},
	}
	results := [2]samples{{}, {}}
	for turn := range 2 * rounds {
		which := (turn + turn/2) % 2 // Each side goes first in every other round.
		if err := measure(sides[which], results[which]); err != nil {
			log.Fatalf("%s: %v", sides[which].execServer[0], err)
		}
	}

	fmt.Println("| Work | Codex | Reference | Codex / reference | Goal |\n|---|---|---|---|---|")
	for _, r := range []row{startup, spawn, stream, memory, cell} {
		theirs, ours := results[0].median(r), results[1].median(r)
		outcome := map[bool]string{true: "met", false: "missed"}[theirs/ours >= r.goal]
		fmt.Printf("| %s | %.1f %s | %.1f %s | %.2f | %g, %s |\n", r.work, theirs, r.unit, ours, r.unit, theirs/ours, r.goal, outcome)
	}
}

func measure(s side, into samples) error {
	if err := measureExecServer(s.execServer, into); err != nil {
		return err
	}
	return measureCells(s.codeModeHost, into)
}
