package spec

import "time"

// Supervisor is a command prefix that stands between an app-server and the program
// that owns it, and ends the server's processes when their time has come.
const Supervisor Role = "supervisor"

func supervisorProfile() Profile {
	return Profile{
		Role:              Supervisor,
		Transports:        []Transport{Stdio},
		DefaultTransports: []Transport{Stdio},
		// There is no usual flag for this, so the one-shot rules apply once a target names its own.
		Args: map[string][]string{"one-shot": {}},
		Timings: map[string]time.Duration{
			"drain":      time.Second,
			"term-grace": 3 * time.Second,
			"reap-grace": 1500 * time.Millisecond,
		},
		Placeholders: []string{"owner"},
		rules:        [][]Rule{supervisorRelayRules, supervisorStopRules, supervisorLifetimeRules},
	}
}

// inOrca is the basis of a rule that comes from the supervisor of stablyai/orca.
func inOrca(reason string) string {
	return "The supervisor of stablyai/orca does this (from its source, not run). " + reason
}

var supervisorRelayRules = []Rule{
	must("supervisor/protocol/relays-streams-and-exit",
		"All three streams pass unchanged, down to what the server writes as it exits, and the supervisor exits with the server's code.",
		inOrca("The owner talks to the server as if nothing stood between them.")),
	must("supervisor/protocol/nothing-is-held-back",
		"Input and output are passed on as they come, with no wait for a newline or a full buffer.",
		inOrca("Each side waits for the other's answer before it writes more.")),
	must("supervisor/protocol/arguments-pass-unchanged",
		"The server gets its arguments as they were given, even those that are empty, hold spaces or look like flags.",
		inOrca("Codex's -c arguments hold quotes and braces.")),
	should("supervisor/protocol/environment-and-directory-are-kept",
		"The server gets the variables and the working directory that the supervisor was started with.",
		"Our judgement. The owner chooses CODEX_HOME and the workspace this way."),
	should("supervisor/protocol/missing-program-exits-127",
		"If the program does not exist, the supervisor says so on stderr and exits at once with status 127.",
		inOrca("The owner must tell a missing Codex from one that crashed.")),
	should("supervisor/protocol/unrunnable-program-is-reported",
		"If the program may not be executed, the supervisor says so on stderr and exits at once with status 126 or 127.",
		"Our judgement. Shells use 126, and the supervisor of stablyai/orca uses 127 for every spawn failure."),
	should("supervisor/protocol/server-signal-is-repeated",
		"When a signal kills the server, the supervisor dies of the same signal.",
		inOrca("An owner reports a crash differently from an exit.")),
	should("supervisor/protocol/stop-signal-is-repeated",
		"A supervisor that was stopped with SIGTERM dies of SIGTERM, whatever the server's status.",
		inOrca("The owner can then tell its own stop from the server's exit.")),
	should("supervisor/protocol/forced-stop-exits-137",
		"A supervisor that had to stop the server after the end of stdin exits with status 137.",
		inOrca("A server that had to be stopped must not look like one that finished.")),
	should("supervisor/privacy/adds-nothing-to-the-environment",
		"No variable that the supervisor adds, or takes its own settings from, reaches the server.",
		inOrca("The server's commands would inherit it, and a nested supervisor would obey it.")),
}

var supervisorStopRules = []Rule{
	must("supervisor/teardown/sigterm-comes-first",
		"The first signal of a stop is SIGTERM, and a server that takes a third of the grace to finish is left to do so.",
		inOrca("Codex ends its commands on SIGTERM; on SIGINT or SIGKILL their children survive.")),
	must("supervisor/teardown/stop-reaches-the-group",
		"A stop ends a child of the server that ignores SIGTERM, although the server itself has exited.",
		inOrca("The npm codex command is a launcher, and the real server is its child.")),
	must("supervisor/teardown/escalates-to-sigkill",
		"A stop ends a server that ignores the end of stdin and SIGTERM, within the longest stop time.",
		inOrca("The owner waits that long and no longer.")),
	must("supervisor/teardown/group-is-gone-before-exit",
		"When a stopped supervisor exits, no process of the server's group is alive.",
		inOrca("The owner takes the exit as leave to remove the server's files.")),
	must("supervisor/teardown/server-exit-ends-the-group",
		"A server that exits unasked leaves no process of its group behind.",
		inOrca("Nobody else knows of those processes.")),
	should("supervisor/teardown/escaped-descendants-end",
		"On Linux, a descendant in a session of its own ends with the server, whether that is stopped or exits unasked.",
		"Our judgement. Codex runs each command in a session of its own, which a signal to its group misses."),
	should("supervisor/teardown/server-has-its-own-group",
		"The server is not in the supervisor's process group.",
		inOrca("SIGKILL to a shared group would end the supervisor before it could wait for the rest.")),
	should("supervisor/teardown/sigint-and-sighup-stop-too",
		"SIGINT and SIGHUP cause the same stop as SIGTERM: the server gets SIGTERM, and its group ends.",
		inOrca("Codex leaves its commands' children running if it is sent SIGINT itself.")),
	should("supervisor/teardown/second-signal-does-not-end-the-stop",
		"A second SIGTERM during the grace does not keep the group from being ended.",
		"Our judgement. An owner's deadline and its shutdown may both ask for a stop."),
	should("supervisor/teardown/sigusr2-skips-the-grace",
		"SIGUSR2 ends the group without waiting out the grace.",
		inOrca("An owner in a hurry cannot use SIGKILL, which would orphan the server.")),
	should("supervisor/teardown/stop-ends-with-the-group",
		"If the whole group exits on SIGTERM, the supervisor does not wait out the grace.",
		inOrca("Otherwise every turn would end with that wait.")),
	should("supervisor/teardown/full-pipes-do-not-block-a-stop",
		"A stop ends the group although the server does not read its input and the owner does not read the output.",
		"Our judgement. A stop is needed most when one side is stuck."),
}

var supervisorLifetimeRules = []Rule{
	must("supervisor/teardown/stdin-end-drains-first",
		"When stdin ends the server sees that, and gets SIGTERM only after the drain time.",
		inOrca("Codex shuts down cleanly at the end of stdin.")),
	should("supervisor/teardown/stdin-end-stops-the-group",
		"The end of stdin alone ends a group that ignores both it and SIGTERM, within the longest stop time.",
		inOrca("Closing the pipe is all that some owners do.")),
	should("supervisor/teardown/drained-server-exits-undisturbed",
		"A server that exits during the drain gets no signal, and its exit code is repeated.",
		inOrca("This is how a healthy session ends.")),
	must("supervisor/teardown/owner-death-drains-then-stops",
		"After SIGKILL to the owner, the server sees the end of stdin at least the drain time less 50 ms before SIGTERM, and its group ends within the longest stop time plus 1 s.",
		inOrca("A killed owner can clean up nothing itself.")),
	should("supervisor/teardown/owner-death-is-seen-with-stdin-open",
		"The owner's death ends the group even if another process keeps the supervisor's stdin open.",
		inOrca("A child that the owner forked may hold the pipe.")),
	should("supervisor/teardown/broken-pipes-do-not-end-the-stop",
		"The group ends although the server writes to stdout and stderr after the owner has died.",
		"Our judgement. SIGPIPE or an unhandled EPIPE would end the supervisor first."),
	should("supervisor/teardown/dead-owner-spawns-nothing",
		"Given the pid of an owner that is already dead, the supervisor fails and starts nothing.",
		inOrca("The owner may die while the supervisor is starting.")),
	should("supervisor/teardown/one-shot-outlives-stdin",
		"With the one-shot lifetime, the end of stdin is passed on and no signal follows.",
		inOrca("Such a program reads all its input and only then begins its work.")),
	should("supervisor/teardown/one-shot-stops-with-its-owner",
		"With the one-shot lifetime, the owner's death brings SIGTERM with no drain, and ends the group.",
		inOrca("Nobody is left to read the result.")),
}
