package execserver

import (
	"fmt"
	"strings"

	"github.com/onsi/gomega/types"

	"github.com/peerproof/peerproof/suites/internal/harness"
)

// These judge the raw message, so a mistake in the shared wire types hides nothing.

func be[T any](want T) types.GomegaMatcher { return harness.Be(want) }

func replyThat(expected string, fits func(reply) bool) types.GomegaMatcher {
	return harness.Matcher(func(r reply) (bool, string, string) { return fits(r), r.to + " gets " + expected, r.String() })
}

func succeed() types.GomegaMatcher { return replyThat("a result", reply.isResult) }

// haveResult allows members beyond the pattern's.
func haveResult(pattern string) types.GomegaMatcher {
	return replyThat("a result with "+clipped(pattern), func(r reply) bool { return r.isResult() && harness.HasJSON(r.Result, pattern) })
}

func beRefused(code int64) types.GomegaMatcher {
	return replyThat(fmt.Sprintf("error %d", code), func(r reply) bool { return r.isRefusal(code) })
}

func beAnError() types.GomegaMatcher {
	return replyThat("an error", func(r reply) bool { return r.err == nil && r.Error != nil })
}

// haveParams judges a request or a notification from the server.
func haveParams(pattern string) types.GomegaMatcher {
	return harness.Matcher(func(r reply) (bool, string, string) {
		return r.err == nil && harness.HasJSON(r.Params, pattern), "a " + r.to + " with " + pattern, strings.TrimPrefix(r.String(), "no reply: ")
	})
}

func beRefusedWith(code int64, message string) types.GomegaMatcher {
	return replyThat(fmt.Sprintf("error %d %q", code, message), func(r reply) bool {
		return r.isRefusal(code) && r.Error.Message == message
	})
}

// haveEnvelope judges the whole message.
func haveEnvelope(pattern string) types.GomegaMatcher {
	return replyThat(pattern, func(r reply) bool { return r.err == nil && harness.HasJSON(r.Raw, pattern) })
}

func endTheConnection() types.GomegaMatcher {
	return replyThat("no reply, and ends the connection", reply.isClosed)
}
