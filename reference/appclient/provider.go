package appclient

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
)

// turnError is a failure of the model's provider. Its message is left unread, because
// providers repeat the key in it.
type turnError struct {
	// Info is a name, or an object whose one member may hold an HTTP status.
	Info json.RawMessage `json:"codexErrorInfo,omitzero"`
}

var classByName = map[string]Class{
	"unauthorized":          APIKeyInvalid,
	"modelNotFound":         ModelNotFound,
	"usageLimitExceeded":    QuotaExhausted,
	"rateLimitExceeded":     RateLimited,
	"serverOverloaded":      ServiceUnavailable,
	"internalServerError":   ServiceUnavailable,
	"contextWindowExceeded": BudgetExceeded,
	"sessionBudgetExceeded": BudgetExceeded,
	// These four are objects. Without a status, no answer came at all.
	"httpConnectionFailed":           ServiceUnavailable,
	"responseStreamConnectionFailed": ServiceUnavailable,
	"responseStreamDisconnected":     ServiceUnavailable,
	"responseTooManyFailedAttempts":  ServiceUnavailable,
}

var classByStatus = map[int]Class{
	http.StatusUnauthorized:    APIKeyInvalid,
	http.StatusPaymentRequired: QuotaExhausted,
	http.StatusForbidden:       PermissionDenied,
	http.StatusNotFound:        ModelNotFound,
	http.StatusRequestTimeout:  ServiceUnavailable,
	http.StatusConflict:        ServiceUnavailable,
	http.StatusTooManyRequests: RateLimited,
}

var providerMessages = map[Class]string{
	APIKeyInvalid:      "the provider refused the key or login",
	PermissionDenied:   "the provider does not allow this account to make the request",
	ModelNotFound:      "the provider does not know the model",
	QuotaExhausted:     "the account's quota is used up",
	RateLimited:        "the provider is limiting the rate of requests",
	ServiceUnavailable: "the provider is unavailable",
	BudgetExceeded:     "the turn outgrew the context window or the session's budget",
	RequestInvalid:     "the provider refused the request",
}

func (e turnError) classify() *Error {
	name, status := e.variant()
	class, known := classByName[name]
	detail := ""
	switch {
	case status >= 500 && status <= 599:
		class, detail = ServiceUnavailable, fmt.Sprintf(" (HTTP %d)", status)
	case status != 0:
		class, detail = classByStatus[status], fmt.Sprintf(" (HTTP %d)", status)
	case known:
		detail = " (" + name + ")"
	}
	if class == "" {
		class = RequestInvalid
	}
	return failf(class, "the turn failed: %s%s", providerMessages[class], detail)
}

// variant gives zero values for a form that it does not know.
func (e turnError) variant() (name string, status int) {
	var variants map[string]struct {
		Status int `json:"httpStatusCode"`
	}
	if json.Unmarshal(e.Info, &name) == nil || json.Unmarshal(e.Info, &variants) != nil {
		return name, 0
	}
	for _, name = range slices.Sorted(maps.Keys(variants)) {
		if status = variants[name].Status; status != 0 {
			break
		}
	}
	return name, status
}
