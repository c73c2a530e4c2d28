package reference

import "github.com/peerproof/peerproof/reference/supervisor"

func init() {
	programs = append(programs, Program{"supervise", "Run a server so that nothing of it outlives its owner", supervisor.Main})
}
