.PHONY: interop-collect
interop: interop-collect

interop-collect: build .interop/codex-0.177.3/installed .interop/otel-js-0.223.3/installed
	$(END_TO_END) -run '^TestCollect'

.interop/otel-js-%/installed:
	npm install --prefix $(@D) --no-audit --no-fund --ignore-scripts \
		@opentelemetry/sdk-node@$* @opentelemetry/api-logs@$* @opentelemetry/api@1.9.1
	touch $@
