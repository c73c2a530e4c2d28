.PHONY: interop-exec-server
interop: interop-exec-server

interop-exec-server: build .interop/codex-0.177.3/installed
	interop/offline bin/peerproof run --target interop/exec-server/codex-0.177.3.yaml
