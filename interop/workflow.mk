ACTIONLINT_VERSION := v1.7.12

.PHONY: interop-workflow interop-page
interop: interop-workflow interop-page

interop-workflow:
	go run github.com/rhysd/actionlint/cmd/actionlint@$(ACTIONLINT_VERSION) docs/examples/workflow.yml

# The HTML report, in the chromium on PATH.
interop-page:
	go test -tags interop -count=1 -exec $(abspath interop/offline) -run '^TestPageInChromium$$' ./suites/report
