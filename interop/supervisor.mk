.PHONY: interop-supervisor
interop: interop-supervisor

interop-supervisor: build
	@command -v tini >/dev/null || { echo 'tini is missing: apt-get install tini' >&2; exit 2; }
	interop/offline bin/peerproof run --target interop/supervisor/tini.yaml --jobs 16
