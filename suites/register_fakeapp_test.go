package suites

import "github.com/peerproof/peerproof/suites/internal/faults/clientfaults"

func init() { faultSets = append(faultSets, clientfaults.Set()) }
