package suites

import "github.com/peerproof/peerproof/suites/internal/faults/supervisorfaults"

func init() { faultSets = append(faultSets, supervisorfaults.Set()) }
