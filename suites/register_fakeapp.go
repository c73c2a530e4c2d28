package suites

import "github.com/peerproof/peerproof/suites/appclient"

func init() { all = append(all, appclient.Suite) }
