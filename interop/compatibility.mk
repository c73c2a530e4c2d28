.PHONY: compatibility

RELEASES := 0.177.3 0.169.0 0.159.2

compatibility: build $(RELEASES:%=.interop/codex-%/installed) .interop/app-clients/installed
	go build -o bin/compatibility ./interop/compatibility
	interop/offline bin/compatibility bin/peerproof Reference= \
		$(foreach v,$(RELEASES),'Codex $v=interop/exec-server/codex-$v.yaml' 'Codex $v=interop/code-mode/codex-$v.yaml') \
		'tini 0.19.0=interop/supervisor/tini.yaml' \
		'ai-sdk-provider-codex-cli 2.2.1=interop/app-client/ai-sdk.yaml' \
		'@agentclientprotocol/codex-acp 2.13.0=interop/app-client/codex-acp.yaml' >bin/compatibility.md
	mv bin/compatibility.md docs/compatibility.md
