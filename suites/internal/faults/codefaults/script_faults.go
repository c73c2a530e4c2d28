package codefaults

import (
	"strings"

	"github.com/peerproof/peerproof/spec/codewire/codepb"
)

// onError edits the error text of a cell that has one.
func onError(edit func(string) string) hooks {
	return onOutcome(func(_ *call, outcome *codepb.ExecutionOutcome) {
		if completed := outcome.GetCompleted(); completed != nil && completed.ErrorText != nil {
			completed.ErrorText = new(edit(completed.GetErrorText()))
		}
	})
}

var scriptFaults = []fault{
	{"protocol/cell-is-a-strict-module", "runs a cell as the body of a function", onExecute(func(request *codepb.ExecuteRequest) {
		request.Source = "await (async () => {" + strings.ReplaceAll(request.GetSource(), "export ", "") + "})()"
	})},
	{"protocol/globals-are-fresh", "carries a global over to the next cell", before(`globalThis.left = load("left"); store("left", 1)`)},
	{"protocol/imports-are-refused", "lets a dynamic import succeed", rewriting("import(", "Promise.resolve(")},
	{"protocol/no-ambient-access", "has fetch", before(`globalThis.fetch = () => {}`)},
	{"protocol/library-is-recent", "lacks the set methods", before(`delete Set.prototype.union`)},
	{"protocol/errors-name-their-class", "gives only an error's message", onError(func(text string) string {
		_, message, _ := strings.Cut(text, ": ")
		return message
	})},
	{"protocol/cell-ends-with-its-module", "runs the timers that are left", rewriting("3600000)", "0); await new Promise((r) => setTimeout(r, 1))")},
	{"protocol/cell-ends-with-its-module", "drops the microtasks that are left", onExecute(func(request *codepb.ExecuteRequest) { request.Source += "; exit()" })},
	{"protocol/timers-fire", "ignores the delay", redefining("setTimeout", "(f) => real(f, 0)")},
	{"protocol/timers-fire", "ignores clearTimeout()", redefining("clearTimeout", "() => {}")},
	{"protocol/exit-completes-the-cell", "fails the cell on exit()", exitByThrowing},
	{"protocol/exit-cannot-be-caught", "exits by throwing", exitByThrowing},
	{"protocol/settled-helpers", "gives the records in the order of the list", redefining("as_settled",
		`async function* (all) { yield* (await Promise.allSettled(all)).map((record, index) => ({index, ...record})) }`)},
	{"protocol/helpers-refuse-bad-arguments", "accepts a remote image", redefining("image", `(url, detail) => url.startsWith("https:") || real(url, detail)`)},
}

var exitByThrowing = redefining("exit", `() => { throw "exit" }`)

var outputFaults = []fault{
	{"protocol/text-converts-values", "writes an object as String does", redefining("text", "(v) => real(String(v))")},
	{"protocol/media-become-items", "takes auto for the default detail", redefining("image", `(v, detail) => real(v, detail ?? v.detail ?? "auto")`)},
	{"protocol/content-adds-blocks", "writes every block as JSON", redefining("content", "(blocks) => [blocks].flat().forEach((block) => text(block))")},
	{"protocol/mcp-result-is-not-repeated", "ignores result_format", onRequest(func(_ *call, request *codepb.CompleteToolCallRequest) {
		request.GetSucceeded().ResultFormat = 0
	})},
	{"protocol/output-is-whole-by-default", "always truncates", onRequest(func(_ *call, request *codepb.OpenSessionRequest) {
		request.OutputTruncation = codepb.OutputTruncation_OUTPUT_TRUNCATION_SERVER.Enum()
	})},
	{"protocol/text-is-truncated-in-the-middle", "ignores the budget of a wait", onRequest(func(_ *call, request *codepb.WaitRequest) { request.MaxOutputTokens = nil })},
	{"protocol/text-is-truncated-in-the-middle", "keeps only the start", onText(func(text string) string {
		start, _, _ := strings.Cut(text, "…")
		return start
	})},
	{"protocol/truncation-keeps-images", "drops images", redefining("image", "() => {}")},
	{"protocol/truncated-output-includes-the-error", "truncates the error text too", onError(func(text string) string { return text[:min(len(text), 40)] })},
}
