GOLANGCI_LINT_VERSION := v2.15.0
GOLANGCI_LINT := .tools/golangci-lint-$(GOLANGCI_LINT_VERSION)/golangci-lint

.PHONY: build test race lint vet selfcheck interop docs clean

build:
	go build -o bin/peerproof ./cmd/peerproof

test:
	go test ./...

race:
	go test -race ./...

lint: $(GOLANGCI_LINT)
	$(GOLANGCI_LINT) run --allow-serial-runners ./...

$(GOLANGCI_LINT):
	GOBIN=$(abspath $(dir $@)) go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(GOLANGCI_LINT_VERSION)

# macOS and Windows only have to compile.
vet:
	go vet -tags selfcheck,interop,soak ./...
	go build ./...
	GOOS=darwin GOARCH=arm64 go build ./...
	GOOS=windows GOARCH=amd64 go build ./...

# RULES=GLOB narrows it, and V=1 prints what each fault's finding looks like.
selfcheck:
	go test -tags selfcheck -count=1 -timeout 20m -run '^TestSelfCheck$$' $(if $(V),-v) ./suites

docs:
	go test ./docs -run 'TestRuleReferenceIsCurrent|TestExportedAPIOnlyGrows' -update
	go test ./schemas -update

# Real programs are installed into .interop, and each runs with only loopback. A file
# in interop/ adds its own targets to this one.
interop:

include interop/*.mk cmd/peerproof/dist.mk spec/generate.mk

.interop/codex-%/installed:
	npm install --prefix $(@D) --no-audit --no-fund --ignore-scripts @openai/codex@$*
	touch $@

clean:
	rm -rf bin dist .interop .tools
