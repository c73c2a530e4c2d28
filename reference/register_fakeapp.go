package reference

import "github.com/peerproof/peerproof/reference/appclient/adapter"

func init() {
	programs = append(programs, Program{"app-client", "Run one locked-down turn of `codex app-server`, driven by the adapter protocol", adapter.Main})
}
