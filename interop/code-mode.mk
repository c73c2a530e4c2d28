.PHONY: interop-code-mode
interop: interop-code-mode

interop-code-mode: build .interop/codex-0.177.3/installed .interop/codex-0.159.2/installed
	interop/offline bin/peerproof run --target interop/code-mode/codex-0.177.3.yaml
	interop/offline bin/peerproof run --target interop/code-mode/codex-0.159.2.yaml

# The figures in docs/performance.md.
.PHONY: bench-engines
bench-engines: build .interop/codex-0.177.3/installed
	go build -o bin/engines ./interop/code-mode/engines
	interop/offline bin/engines bin/peerproof interop/code-mode/host 0.177.3
