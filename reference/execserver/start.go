package execserver

import (
	"errors"
	"fmt"
	"maps"

	"github.com/google/uuid"

	"github.com/peerproof/peerproof/reference/execserver/internal/child"
	"github.com/peerproof/peerproof/reference/execserver/internal/sandbox"
	"github.com/peerproof/peerproof/spec/execwire"
	"github.com/peerproof/peerproof/spec/jsonrpc"
)

// startParams are params whose values have been checked too.
type startParams struct {
	execwire.StartParams
	dir string
}

func (p *startParams) UnmarshalJSON(data []byte) (err error) {
	if err := jsonrpc.Decode(data, &p.StartParams); err != nil {
		return err
	}
	if p.dir, err = p.Cwd.Path(); err != nil {
		return fmt.Errorf("field `cwd`: %w", err)
	}
	if p.Metadata != nil && p.Metadata.ThreadID != nil {
		thread, err := uuid.Parse(*p.Metadata.ThreadID)
		// The library does not look at the braces of the braced form.
		if err != nil || uuid.Validate(*p.Metadata.ThreadID) != nil {
			return errors.New("field `metadata`: field `threadId`: expected a UUID")
		}
		*p.Metadata.ThreadID = thread.String()
	}
	if len(p.Argv) == 0 {
		return errors.New("argv must not be empty")
	}
	return checkEnvPolicy(p.EnvPolicy)
}

// refuseUnenforceable keeps a process from running with less protection than was asked for.
func refuseUnenforceable(params execwire.StartParams) error {
	// Landlock can limit a process to a port, but not to a port of one host.
	if params.ManagedNetwork != nil || params.EnforceManagedNetwork {
		return invalidRequest("this server cannot confine a process to a proxy, so the process was not started")
	}
	return nil
}

// compileSandbox tells a malformed policy from one that this server cannot enforce.
func (s *Server) compileSandbox(wanted *execwire.Sandbox) (*sandbox.Policy, error) {
	policy, err := sandbox.Compile(*wanted, parseEnviron(s.options.Environ)["TMPDIR"])
	if errors.Is(err, sandbox.ErrUnenforceable) {
		return nil, invalidRequest("%v", err)
	}
	if err != nil {
		return nil, invalidParams("field `sandbox`: %v", err)
	}
	return policy, nil
}

func startProcess(r *request, params startParams) (execwire.StartResult, error) {
	result := execwire.StartResult{ProcessID: params.ProcessID, SandboxType: execwire.SandboxNone}
	if err := refuseUnenforceable(params.StartParams); err != nil {
		return result, err
	}
	server, session := r.conn.server, r.session
	command := child.Command{
		Argv: params.Argv, Arg0: params.Arg0, Dir: params.dir, TTY: params.TTY, PipeStdin: params.PipeStdin,
		Env: childEnvironment(server.options.Environ, server.info.Shell, params.StartParams),
	}
	launch := server.telemetry.newLaunch(r.caller, r.conn.link, params.Metadata)
	if params.Sandbox != nil {
		policy, err := server.compileSandbox(params.Sandbox)
		if err != nil {
			return result, err
		}
		command.Start, launch.sandboxed, result.SandboxType = policy.StartProcess, true, execwire.SandboxLinux
	}

	// The lock is held through the spawn, so that an id is never half taken.
	session.mu.Lock()
	defer session.mu.Unlock()
	switch {
	case session.ended.Err() != nil:
		return result, invalidRequest("unknown session id %s", session.id)
	case session.processes[params.ProcessID] != nil:
		return result, invalidRequest("process %s already exists", params.ProcessID)
	case len(session.processes) >= maxSessionProcesses:
		return result, jsonrpc.Errorf(jsonrpc.CodeInternal, "the session already has its limit of %d processes", maxSessionProcesses)
	}
	gateway, err := openProxy(session, launch, params.StartParams)
	if err != nil {
		return result, err
	}
	if gateway != nil {
		maps.Copy(command.Env, gateway.Variables())
	}
	started, failure := server.spawner.Start(command)
	if failure != nil {
		if gateway != nil {
			gateway.Close()
		}
		launch.spawnFailed(r.ctx)
		data := encode(execwire.SpawnFailure{Kind: failure.Kind})
		return result, &jsonrpc.Error{Code: jsonrpc.CodeInternal, Message: failure.Message, Data: data}
	}
	launch.started(r.ctx)
	p := newProcess(params.ProcessID, session, started, launch)
	p.proxy, session.processes[p.id] = gateway, p
	r.afterReply = func() { server.running.Go(func() { p.supervise(server.options.ProcessRetention) }) }
	return result, nil
}
