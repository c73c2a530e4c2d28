package clientscript

import (
	"testing"

	"github.com/peerproof/peerproof/fakes/internal/scripttest"
)

func (r role) parseDocument(name string, data []byte) (document, error) {
	s, err := r.parse(name, data)
	if err != nil {
		return document{}, err
	}
	return s.document, nil
}

func FuzzParseOrchestrator(f *testing.F) {
	scripttest.FuzzParse(f, orchestratorRole.parseDocument,
		`steps: [{connect: a}, {start: p, argv: [cat]}, {drop: a}, {connect: b, resume: a}, {input: p, data: {hex: ff}}, {finish: p, stdout: "", exit-code: 0}]`,
		"transport: stdio\nenv: {A: b}\nsteps: [{connect: a, handshake: false}, {request: process/start, as: r, no-wait: true}, {await: r}, {output: p, contains: x}, {closed: a}]",
		`steps: [{connect: a}, {trace: t}, {span: s, child-of: t}, {log: l, attributes: {a: "${t.traceId}"}}, {stop: sigterm}, {not-exported: text}]`,
	)
}

func FuzzParseDelegate(f *testing.F) {
	scripttest.FuzzParse(f, delegateRole.parseDocument,
		`steps: [{open: s, max-yield: 1s}, {execute: "${a}", tools: [t], cell: c, as: r, no-wait: true}, {expect: tool-call}, {reply: 3}, {await: r, result: {}}]`,
		"timeout: 2s\nsteps: [{open: s}, {wait: c, yield: 0s}, {terminate: c, error: {code: NotFound}}, {shutdown: s}, {use: s}, {drop: s}]",
	)
}
