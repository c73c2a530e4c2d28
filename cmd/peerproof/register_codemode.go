package main

import (
	refcodemode "github.com/peerproof/peerproof/reference/codemode"
	"github.com/peerproof/peerproof/suites/codemode"
)

func init() { codemode.Register(codemode.ReferenceName, refcodemode.Start) }
