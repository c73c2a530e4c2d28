package appclient_test

import (
	"testing"

	"github.com/peerproof/peerproof/internal/selfexec"
	"github.com/peerproof/peerproof/reference"
	"github.com/peerproof/peerproof/spec"
	"github.com/peerproof/peerproof/suites/internal/suitetest"
)

func init() { selfexec.Register(suitetest.ReferenceHelper, reference.Main) }

func TestAppClient(t *testing.T) { suitetest.Run(t, spec.AppClient) }
