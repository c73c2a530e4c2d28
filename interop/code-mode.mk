.PHONY: interop-code-mode
interop: interop-code-mode

interop-code-mode: build .interop/codex-0.177.3/installed .interop/codex-0.159.2/installed
	interop/offline bin/peerproof run --target interop/code-mode/codex-0.177.3.yaml
	interop/offline bin/peerproof run --target interop/code-mode/codex-0.159.2.yaml
