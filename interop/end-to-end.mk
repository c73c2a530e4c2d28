.PHONY: interop-end-to-end
interop: interop-end-to-end

# Built with the network, run without.
END_TO_END := go test -tags interop -count=1 -exec '$(abspath interop/offline)' ./interop/endtoend

interop-end-to-end: build .interop/codex-0.177.3/installed
	$(END_TO_END) -skip '^TestCollect'
