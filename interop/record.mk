.PHONY: interop-record interop-scripted-clients
interop: interop-record interop-scripted-clients

RECORD_CODEX_BIN = $(abspath $(wildcard .interop/codex-0.177.3/node_modules/@openai/codex-linux-*/vendor/*/bin))

# The test is built first, since the namespace cannot reach the Go proxy.
interop-record: build .interop/codex-0.177.3/installed
	go test -c -tags interop -o bin/record.test ./cmd/peerproof/internal/record
	PEERPROOF=$(abspath bin/peerproof) CODEX=$(RECORD_CODEX_BIN)/codex interop/offline bin/record.test -test.run '^TestRealCodex'

interop-scripted-clients: build .interop/codex-0.177.3/installed
	interop/offline bin/peerproof fake orchestrator --script examples/scripts/resume.orchestrator.yaml -- $(RECORD_CODEX_BIN)/codex exec-server
	for transport in grpc grpc-tcp; do \
		interop/offline bin/peerproof fake delegate --script examples/scripts/tools.delegate.yaml --transport $$transport -- $(RECORD_CODEX_BIN)/codex-code-mode-host || exit; \
	done
