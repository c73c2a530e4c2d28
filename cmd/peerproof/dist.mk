# PLATFORMS narrows the list, as in: make dist PLATFORMS=linux/amd64
PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64
# macOS has no sha256sum.
SHA256SUM := $(if $(shell command -v sha256sum),sha256sum,shasum -a 256)

.PHONY: dist

# The version comes from the commit, whatever GOFLAGS says. The checksums come last, so a
# dist folder that has them is complete.
dist:
	rm -rf dist
	set -e; for platform in $(PLATFORMS); do \
		os=$${platform%/*}; arch=$${platform#*/}; name=peerproof-$$os-$$arch; \
		mkdir -p dist/$$name; \
		CGO_ENABLED=0 GOOS=$$os GOARCH=$$arch go build -buildvcs=auto -trimpath -ldflags='-s -w' -o dist/$$name/peerproof ./cmd/peerproof; \
		cp -R $(wildcard README.md LICENSE*) docs dist/$$name; \
		tar -C dist -czf dist/$$name.tar.gz $$name; \
		rm -r dist/$$name; \
	done
	cd dist && $(SHA256SUM) *.tar.gz > SHA256SUMS
