.PHONY: interop-exec-server
interop: interop-exec-server

# Users start Codex through npm's launcher, which stands between us and the server when we
# stop it. So the second run repeats those rules through the launcher.
interop-exec-server: build .interop/codex-0.177.3/installed
	interop/offline bin/peerproof run --target interop/exec-server/codex-0.177.3.yaml
	interop/offline bin/peerproof run exec-server --strict --rule 'shutdown-*,interrupt-leaves-*,child-dies-*,remote-server-stops-*,stderr-carries-*' \
		-- .interop/codex-0.177.3/node_modules/.bin/codex exec-server
