.PHONY: interop-app-client
interop: interop-app-client

APP_CLIENTS := ai-sdk-provider-codex-cli@2.2.1 zod@4.1.12 @agentclientprotocol/codex-acp@2.13.0

# The clients run against the fake, so the Codex builds that they offer to install are left out.
.interop/app-clients/installed: interop/app-client.mk
	npm install --prefix $(@D) --no-audit --no-fund --ignore-scripts --omit=optional --save-exact $(APP_CLIENTS)
	touch $@

interop-app-client: build .interop/codex-0.177.3/installed .interop/app-clients/installed
	go test -tags interop -count=1 -exec '$(abspath interop/offline)' -run '^TestInterop' ./fakes/appserver
	interop/offline bin/peerproof run app-client --strict -- node examples/node-adapter/adapter.mjs
	interop/offline bin/peerproof run --target interop/app-client/ai-sdk.yaml
	interop/offline bin/peerproof run --target interop/app-client/codex-acp.yaml
