package appclient

import (
	"strings"
	"testing"
)

func TestProviderErrorClasses(t *testing.T) {
	status := func(code string) string { return `{"httpConnectionFailed":{"httpStatusCode":` + code + `}}` }
	for want, infos := range map[Class][]string{
		APIKeyInvalid:    {`"unauthorized"`, status("401"), `{"secret":{"httpStatusCode":401}}`},
		PermissionDenied: {status("403")},
		ModelNotFound:    {`"modelNotFound"`, status("404")},
		QuotaExhausted:   {`"usageLimitExceeded"`, status("402")},
		RateLimited:      {`"rateLimitExceeded"`, `{"responseTooManyFailedAttempts":{"httpStatusCode":429}}`},
		BudgetExceeded:   {`"contextWindowExceeded"`, `"sessionBudgetExceeded"`},
		ServiceUnavailable: {
			`"serverOverloaded"`, `"internalServerError"`, status("408"), status("409"), status("500"), status("599"),
			status("null"), `{"responseStreamDisconnected":{}}`,
		},
		RequestInvalid: {``, `null`, `7`, `"badRequest"`, `"other"`, `"secret"`, status("400"), `{"secret":{}}`},
	} {
		for _, info := range infos {
			got := turnError{Info: []byte(info)}.classify()
			if got.Class != want || got.Retryable() != (want == RateLimited || want == ServiceUnavailable) || strings.Contains(got.Message, "secret") {
				t.Errorf("%s: got %s (%v), want %s", info, got.Class, got, want)
			}
		}
	}
}

func TestCodes(t *testing.T) {
	for class, want := range map[Class]string{
		APIKeyInvalid: "AGENT_API_KEY_INVALID",
		BinaryMissing: "AGENT_RUNTIME_UNAVAILABLE",
		EarlyExit:     "AGENT_RUNTIME_UNAVAILABLE",
		Timeout:       "AGENT_BUDGET_EXCEEDED",
	} {
		if got := (&Error{Class: class}).Code(); got != want {
			t.Errorf("%s: got %s, want %s", class, got, want)
		}
	}
}
