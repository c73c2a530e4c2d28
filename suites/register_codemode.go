package suites

import "github.com/peerproof/peerproof/suites/codemode"

func init() { all = append(all, codemode.Suite) }
