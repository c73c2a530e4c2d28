.PHONY: bench soak fuzz

CODEX_BIN = $(wildcard .interop/codex-0.177.3/node_modules/@openai/codex-*/vendor/*/bin)

bench: build .interop/codex-0.177.3/installed
	go build -o bin/bench ./interop/bench
	interop/offline bin/bench bin/peerproof $(CODEX_BIN)
	go test -run '^$$' -bench . ./collector

# The load tests, then the steadiness of the verdicts.
soak: build .interop/codex-0.177.3/installed
	go test -tags soak -count=1 -p 1 -timeout 30m -run '^TestLoad' ./reference/...
	interop/repeat 50 bin/peerproof run --strict
	interop/offline interop/repeat 20 bin/peerproof run --target interop/exec-server/codex-0.177.3.yaml
	interop/offline interop/repeat 20 bin/peerproof run --target interop/code-mode/codex-0.177.3.yaml

FUZZTIME ?= 2m
fuzz:
	git grep -o '^func Fuzz[A-Za-z0-9]*' -- '*_test.go' | while IFS=': ' read -r file _ name; do \
		go test "./$$(dirname "$$file")" -run '^$$' -fuzz "^$$name\$$" -fuzztime $(FUZZTIME) || exit; \
	done
