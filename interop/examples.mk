.PHONY: interop-examples
interop: interop-examples

# The Go examples are a part of `go test ./...`.
interop-examples: build
	PEERPROOF=$(abspath bin/peerproof) interop/offline node --test examples/node/client.test.mjs
	PEERPROOF=$(abspath bin/peerproof) interop/offline python3 -B -m unittest discover examples/python
