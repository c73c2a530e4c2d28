package reference

import "github.com/peerproof/peerproof/reference/codemode"

func init() {
	programs = append(programs, Program{"code-mode-host", "Run JavaScript cells for a client, as codex-code-mode-host does", codemode.Main})
}
