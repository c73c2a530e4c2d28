.PHONY: interop-docs
interop: interop-docs

interop-docs: build .interop/codex-0.177.3/installed
	interop/offline go test -tags interop -count=1 -run '^TestCommandsOfEachPageWork$$' ./docs
