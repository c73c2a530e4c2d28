package suites

import (
	refcodemode "github.com/peerproof/peerproof/reference/codemode"
	"github.com/peerproof/peerproof/suites/codemode"
	"github.com/peerproof/peerproof/suites/internal/faults/codefaults"
)

func init() {
	codemode.Register(codemode.ReferenceName, refcodemode.Start)
	faultSets = append(faultSets, codefaults.Set())
}
