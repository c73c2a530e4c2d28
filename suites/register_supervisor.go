package suites

import "github.com/peerproof/peerproof/suites/supervisor"

func init() { all = append(all, supervisor.Suite) }
