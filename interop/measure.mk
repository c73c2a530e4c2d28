.PHONY: bench soak soak-load soak-verdicts soak-faults fuzz

CODEX_BIN = $(wildcard .interop/codex-0.177.3/node_modules/@openai/codex-*/vendor/*/bin)

bench: build .interop/codex-0.177.3/installed
	go build -o bin/bench ./interop/bench
	interop/offline bin/bench bin/peerproof $(CODEX_BIN)
	go test -run '^$$' -bench IngestAndSearch -benchtime 15x ./collector

soak: soak-load soak-verdicts soak-faults

soak-load:
	go test -tags soak -count=1 -p 1 -timeout 30m -run '^Test(Load|Limit)' \
		$$(git grep -l '^//go:build.*soak' -- '*_test.go' | xargs -n 1 dirname | sort -u | sed 's|^|./|')

soak-verdicts: build .interop/codex-0.177.3/installed
	interop/repeat 50 bin/peerproof --strict
	interop/offline interop/repeat 20 bin/peerproof --target interop/exec-server/codex-0.177.3.yaml
	interop/offline interop/repeat 20 bin/peerproof --target interop/code-mode/codex-0.177.3.yaml

# A fault that is caught only by winning a race would make the self-check flaky.
soak-faults:
	for round in 1 2 3 4 5; do $(MAKE) selfcheck || exit; done

# Minimising each new input would otherwise use up the time.
FUZZTIME ?= 2m
fuzz:
	git grep -o '^func Fuzz[A-Za-z0-9]*' -- '*_test.go' | while IFS=': ' read -r file _ name; do \
		go test "./$$(dirname "$$file")" -run '^$$' -fuzz "^$$name\$$" -fuzztime $(FUZZTIME) -fuzzminimizetime 5x || exit; \
	done
