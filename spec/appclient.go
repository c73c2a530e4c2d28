package spec

import "time"

// AppClient starts `codex app-server` and holds a conversation with it. It is driven
// through an adapter, which package adapterwire describes.
const AppClient Role = "app-client"

// The features of an app client. Its adapter declares them.
const (
	// Tools means that the client offers the model tools of its caller's.
	Tools Feature = "tools"
	// LockedDown means that the model gets those tools and nothing else, the server gets
	// private folders and a scrubbed environment, and errors have classes.
	LockedDown Feature = "locked-down"
	// Subscription means that the client can lend the server the user's ChatGPT login.
	Subscription Feature = "subscription"
	// Supervised means that the server stops even if the client is killed.
	Supervised Feature = "supervised"
)

func appClientProfile() Profile {
	return Profile{
		Role:     AppClient,
		Features: []Feature{Tools, LockedDown, Subscription, Supervised},
		Timings: map[string]time.Duration{
			// From the client's death to SIGTERM.
			"drain": time.Second,
			// From the decision to stop a server to its end, whatever it ignores.
			"longest-stop": 5500 * time.Millisecond,
		},
		rules: [][]Rule{clientCoreRules, clientToolRules, clientLockedRules, clientPrivacyRules, clientTeardownRules},
	}
}

// lockedContract and supervisedContract are the bases of rules that another project defines.
func lockedContract(reason string) string { return "The client of expo/explore does this. " + reason }

func supervisedContract(reason string) string {
	return "The client of stablyai/orca does this. " + reason
}

var clientCoreRules = []Rule{
	must("app-client/protocol/completes-a-turn",
		"The client shakes hands, starts a turn with the caller's model and prompt, and returns what the agent said.",
		"Codex 0.177.3 serves nothing before initialize, and no turn without a thread."),
	must("app-client/protocol/failed-turn-is-an-error",
		"A turn that ends as failed gives the caller an error, whether or not an error notification came first.",
		"Codex 0.177.3 reports a provider's failure in turn/completed, after a good turn/start response."),
	must("app-client/protocol/usage-is-the-last-total",
		"The usage returned is the latest total that the server reported, or zero if it reported none.",
		"The totals of Codex 0.177.3 are cumulative, so adding them counts tokens twice."),
	must("app-client/protocol/events-before-turn-response",
		"A turn succeeds even if its events, and its completion, come before the response to turn/start.",
		"In Codex 0.177.3 the events race the response."),
	must("app-client/protocol/framing-keeps-text-whole",
		"Text survives a raw U+2028, a character cut between two writes, CRLF line ends and a line of 5 MB.",
		"Codex 0.177.3 writes raw UTF-8 and echoes images, and a pipe may cut a write anywhere."),
	must("app-client/protocol/stderr-flood-does-not-block",
		"The turn completes although the server first writes 1 MiB to stderr without a newline.",
		"Codex 0.177.3 logs to stderr in a healthy run, and a full pipe would stop it."),
	must("app-client/protocol/foreign-thread-is-ignored",
		"The end of a turn on another thread does not end the client's own.",
		"One connection carries the events of every thread, sub-agents' too."),
	should("app-client/protocol/result-beats-exit",
		"A completed turn is a success even if the server exits right after saying so.",
		"Our judgement. The exit can be noticed before the last output is read."),
	must("app-client/protocol/bad-messages-never-hang",
		"After a line that is not JSON, or a turn/start response without a turn id, the call soon succeeds or fails.",
		lockedContract("Launchers and wrappers print to stdout.")),
	must("app-client/protocol/missing-binary-is-a-spawn-error",
		"When the program does not exist, the error says ENOENT or has the class binary-missing, and is no early exit.",
		supervisedContract("Users need to be told to install Codex.")),
	should("app-client/protocol/retried-error-is-not-final",
		"An error notification with willRetry true does not fail a turn that then completes.",
		"Codex 0.177.3 sends one for each reconnection."),
	should("app-client/protocol/unknown-messages-are-ignored",
		"A blank line, an unknown notification and a response to no request do not disturb the turn.",
		lockedContract("Each Codex release adds notifications.")),
}

var clientToolRules = []Rule{
	must("app-client/protocol/tool-results-keep-text-and-images",
		"Tools are declared as dynamic functions, and the text and images of a prompt and of a tool's result reach the server in its own forms.",
		"Given a misshapen result, Codex 0.177.3 tells the model only that the tool failed.", Tools),
	must("app-client/protocol/repeated-call-runs-once",
		"When a call id comes again, the tool does not run again, and every request gets the result.",
		lockedContract("A tool may have effects."), Tools),
	must("app-client/protocol/tool-errors",
		"A tool's recoverable error is answered with success false; its fatal error ends the call and comes back unchanged.",
		lockedContract("The model can act on the first, and only the caller on the second."), Tools),
}

var clientLockedRules = []Rule{
	must("app-client/protocol/launch-and-thread-are-locked",
		"The server starts with strict config and its own tools off, and the thread is ephemeral and read-only, with no approvals, model fallback, environments or roots.",
		lockedContract("Codex 0.177.3 accepts these settings."), LockedDown),
	must("app-client/protocol/config-projection-accepted",
		"The client goes on when config/read shows nothing but web_search under tools.",
		"Codex 0.177.3 leaves the other keys of that table out.", LockedDown),
	must("app-client/protocol/unsafe-config-refused",
		"If config/read shows another login method, the shell tool or an MCP server, the call fails as runtime-unsafe and starts no thread.",
		lockedContract("Other configuration layers merge with the overrides."), LockedDown),
	must("app-client/protocol/wrong-account-refused",
		"If the login or the account turns out to be a subscription, the call fails as runtime-unsafe and starts no thread.",
		lockedContract("The turn would be billed to the wrong account."), LockedDown),
	must("app-client/protocol/undeclared-actions-denied",
		"An approval request, an undeclared tool, another thread's call or an item of a native tool fails the call as tool-denied, and no tool runs.",
		lockedContract("Each shows that the lock has not held."), LockedDown),
	must("app-client/protocol/nothing-after-completion",
		"A call or a native item after turn/completed is tool-denied, a completion with a call unanswered is output-invalid, and no tool runs.",
		lockedContract("A result must account for every action."), LockedDown),
	must("app-client/protocol/invalid-output-refused",
		"Broken JSON, a call id reused with other arguments, a changed turn id or negative usage fails the call as output-invalid, and no further tool runs.",
		lockedContract("Nothing that such a server says can be trusted."), LockedDown),
	must("app-client/protocol/provider-errors-classified",
		"Every codexErrorInfo, by name or by HTTP status, gives its error class, and the error never holds a key from the provider's message.",
		lockedContract("Callers retry by class."), LockedDown),
	must("app-client/protocol/subscription-skips-key-login",
		"In subscription mode the client runs codex from PATH, passes no key, starts no login, and issues a codex-cli receipt whose accounting is unknown if no usage came.",
		lockedContract("A key login would replace the subscription."), Subscription),
}

var clientPrivacyRules = []Rule{
	must("app-client/privacy/key-travels-only-in-login",
		"The server gets the API key in account/login/start, and in no argument, variable or other message.",
		lockedContract("Other processes can read arguments, and the model can read messages."), LockedDown),
	must("app-client/privacy/environment-is-allow-listed",
		"The server's environment is a private CODEX_HOME and a fixed list of variables, without other keys, tokens, proxies, base URLs or NODE_OPTIONS.",
		lockedContract("Such variables redirect the key or load code."), LockedDown),
	must("app-client/privacy/workspace-is-private",
		"The server starts in an empty folder whose parent has mode 0700.",
		lockedContract("Codex reads instructions and settings from its working directory."), LockedDown),
	should("app-client/privacy/provider-text-is-not-echoed",
		"When the provider's message holds the key, in a final error or a retried one, nothing that the call returns does.",
		"Our judgement. Codex 0.177.3 passes on the provider's text, key and all."),
	should("app-client/privacy/rpc-error-key-is-not-echoed",
		"When the server refuses a request with an error that holds the key, nothing that the call returns does.",
		"Our judgement. The server has the key, and an error may quote the request that brought it."),
	should("app-client/privacy/stderr-key-is-not-echoed",
		"When the server prints the key on stderr and exits, nothing that the call returns holds it.",
		"Our judgement. Early-exit errors quote stderr, and end up in logs and bug reports."),
	must("app-client/privacy/home-holds-only-the-login",
		"The server's private home starts with a copy of auth.json and nothing else, and the user's file stays as it was.",
		lockedContract("The user's config.toml could add tools."), Subscription),
	must("app-client/privacy/spawn-marker-is-hidden",
		"A spawn report from a server that does not exit with 127 gives an early-exit error, which shows the report's message and not its marker.",
		supervisedContract("Any program can print the marker."), Supervised),
}

var clientTeardownRules = []Rule{
	must("app-client/teardown/deadline-stops-the-group-gracefully",
		"At the deadline a wedged server gets SIGTERM and time to act on it, and by the time of the error it is gone, as is a descendant that ignores SIGTERM.",
		supervisedContract("Codex 0.177.3 ends its commands on SIGTERM, and leaves their children after SIGKILL.")),
	must("app-client/teardown/cancel-escalates",
		"A cancel during a stalled start-up sends SIGTERM and then SIGKILL, and the call returns the caller's own reason.",
		lockedContract("A hung server handles no signal.")),
	must("app-client/teardown/early-exit-returns-promptly",
		"When the server exits during start-up or in the turn, the call fails without waiting for its deadline.",
		lockedContract("No answer can come any more.")),
	must("app-client/teardown/descendants-end-with-the-call",
		"A successful call leaves no descendant of the server, not even an orphan or one whose launcher has exited.",
		lockedContract("The npm command is a launcher, and the server outlives it.")),
	should("app-client/teardown/descendants-end-after-a-failure",
		"A call whose turn fails, or whose server exits early, leaves no descendant of the server.",
		lockedContract("A server that crashes ends none of its commands.")),
	should("app-client/teardown/deaf-server-ends-with-the-call",
		"A successful call leaves no server behind, even one that ignores the end of stdin and SIGTERM.",
		"Our judgement. A host that makes many calls would collect them."),
	should("app-client/teardown/cancel-does-not-wait-for-the-turn",
		"A cancelled call returns although the server acknowledges turn/interrupt and never completes the turn.",
		"Our judgement. A stuck turn is the usual reason to cancel."),
	should("app-client/teardown/closed-stdout-ends-the-call",
		"When the server closes stdout and stays up, the call fails without waiting for its deadline, and the server is stopped.",
		"Our judgement. No answer can come any more."),
	must("app-client/teardown/deadline-bounds-a-stalled-tool",
		"With a tool that never returns, the call still fails within the longest stop after its deadline.",
		lockedContract("A tool may ignore its abort signal."), Tools),
	must("app-client/teardown/failure-aborts-the-running-tool",
		"After a protocol failure, a running tool is aborted while the server is still being stopped.",
		lockedContract("The tool would go on acting for a turn that has failed."), LockedDown),
	must("app-client/teardown/past-deadline-spawns-nothing",
		"A call whose deadline has already passed fails as timeout and starts no program.",
		lockedContract("There is no time to use the server."), LockedDown),
	must("app-client/teardown/home-outlives-the-server",
		"After success, failure, a cancel, the deadline or a failed spawn, the private folders are removed, but not while the server lives.",
		lockedContract("Codex stores the key there, and writes until it exits."), LockedDown),
	must("app-client/teardown/receipt-failure-still-cleans",
		"When the usage callback fails, the call reports an error, and the server and its folders are gone all the same.",
		lockedContract("The folders hold the key."), LockedDown),
	must("app-client/teardown/refreshed-login-is-written-back",
		"A login that the server refreshed replaces the user's file, with mode 0600 and nothing left beside it.",
		lockedContract("The old refresh token may no longer work."), Subscription),
	must("app-client/teardown/changed-login-is-kept",
		"If the user's login changed during the call, the server's refreshed copy does not replace it.",
		lockedContract("The user may have changed accounts."), Subscription),
	must("app-client/teardown/owner-death-stops-the-server",
		"When the client dies of SIGKILL, the server sees the end of stdin, gets SIGTERM no sooner than the drain time, and ends with its descendants.",
		supervisedContract("A killed client runs no cleanup of its own."), Supervised),
}
