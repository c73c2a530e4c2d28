package execserver

import (
	"encoding/json"
	"errors"

	"github.com/peerproof/peerproof/spec/execwire"
	"github.com/peerproof/peerproof/spec/jsonrpc"
)

var methods = map[string]method{
	execwire.MethodInitialize:        {bind: handle(initialize)},
	execwire.MethodEnvironmentInfo:   {family: "environment info", lane: control, bind: handle(environmentInfo)},
	execwire.MethodEnvironmentStatus: {family: "environment status", lane: control, bind: handle(environmentStatus)},

	// A request about a process never passes its start, nor a write an earlier write.
	execwire.MethodStart: {family: "exec", bind: handle(startProcess, func(p startParams, j *job) {
		j.follows, j.leads = afterStart(p.ProcessID), "start "+p.ProcessID
	})},
	execwire.MethodRead: {family: "exec", bind: handle(readProcess, func(p execwire.ReadParams, j *job) {
		j.follows = afterStart(p.ProcessID)
	})},
	execwire.MethodWrite: {family: "exec", bind: handle(writeProcess, func(p execwire.WriteParams, j *job) {
		j.leads = "write " + p.ProcessID
		j.follows = append(afterStart(p.ProcessID), j.leads)
	})},
	execwire.MethodSignal: {family: "exec", lane: urgent, bind: handle(signalProcess, func(p execwire.SignalParams, j *job) {
		j.follows = afterStart(p.ProcessID)
	})},
	execwire.MethodTerminate: {family: "exec", lane: urgent, bind: handle(terminateProcess, func(p execwire.TerminateParams, j *job) {
		j.follows = afterStart(p.ProcessID)
	})},

	execwire.MethodHTTPRequest: {family: "http", bind: handle(httpRequest)},

	execwire.MethodReadFile:         fileMethod(readFile),
	execwire.MethodWriteFile:        fileMethod(writeFile),
	execwire.MethodCreateDirectory:  fileMethod(createDirectory),
	execwire.MethodGetMetadata:      fileMethod(getMetadata),
	execwire.MethodGetMetadataBatch: fileMethod(getMetadataBatch),
	execwire.MethodCanonicalize:     fileMethod(canonicalize),
	execwire.MethodReadDirectory:    fileMethod(readDirectory),
	execwire.MethodWalk:             fileMethod(walk),
	execwire.MethodRemove:           fileMethod(remove),
	execwire.MethodCopy:             fileMethod(copyPath),
	execwire.MethodOpen:             fileMethod(openFile, func(p execwire.OpenParams, j *job) { inTurn(p.Handle, j) }),
	execwire.MethodReadBlock:        fileMethod(readBlock, func(p execwire.ReadBlockParams, j *job) { inTurn(p.Handle, j) }),
	execwire.MethodWriteBlock:       fileMethod(writeBlock, func(p execwire.WriteBlockParams, j *job) { inTurn(p.Handle, j) }),
	execwire.MethodClose:            {family: "filesystem", lane: control, bind: handle(closeFile, inTurn)},
	execwire.MethodWatchMissing: fileMethod(watchMissing, func(_ execwire.WatchMissingParams, j *job) {
		j.follows, j.leads = []string{"watch"}, "watch"
	}),
}

// inTurn keeps the requests about one handle in order.
func inTurn(handle execwire.Handle, j *job) {
	j.leads = "handle " + handle.HandleID
	j.follows = []string{j.leads}
}

func afterStart(processID string) []string { return []string{"start " + processID} }

// noParams is absent, null or {}.
type noParams struct{}

func (*noParams) UnmarshalJSON(data []byte) error {
	var members *map[string]json.RawMessage
	if jsonrpc.Decode(data, &members) != nil || (members != nil && len(*members) > 0) {
		return errors.New("this method takes no params")
	}
	return nil
}
