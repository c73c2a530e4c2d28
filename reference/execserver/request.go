package execserver

import (
	"context"
	"errors"

	"github.com/peerproof/peerproof/spec/execwire"
	"github.com/peerproof/peerproof/spec/jsonrpc"
)

// request is one call on its way through the server.
type request struct {
	job
	conn *connection
	// session is nil before initialize.
	session *session
	// caller holds the client's span, and ctx the request's own.
	caller, ctx context.Context
	// afterReply runs once the reply is queued, for what must not overtake it.
	afterReply func()
}

// block lets terminate and signal overtake the request, which is about to wait.
func (r *request) block() { r.conn.scheduler.markBlocked(&r.job) }

type handler func(*request) (any, error)

// method is an entry of the method table.
type method struct {
	// family names the method in the errors about an unfinished handshake.
	family string
	lane   lane
	// bind decodes the params, and may order the job among others.
	bind func(params []byte, j *job) (handler, error)
}

// handle adapts a typed handler. Each of order sets what the job follows or leads.
func handle[P, R any](run func(*request, P) (R, error), order ...func(P, *job)) func([]byte, *job) (handler, error) {
	return func(raw []byte, j *job) (handler, error) {
		var params P
		if err := jsonrpc.Decode(raw, &params); err != nil {
			return nil, err
		}
		for _, apply := range order {
			apply(params, j)
		}
		return func(r *request) (any, error) { return run(r, params) }, nil
	}
}

// accept checks a request against the connection's state at the moment that it
// is read, so that a pipelined handshake works however requests are scheduled.
func (c *connection) accept(message jsonrpc.Message, size int) error {
	r := &request{conn: c, session: c.session.Load()}
	entry, known := methods[message.Method]
	name := message.Method
	var run handler
	var refusal *jsonrpc.Error
	if known {
		run, refusal = c.bind(entry, message.Params, r)
	} else {
		name = "unknown" // The real name is the client's text.
		refusal = jsonrpc.Errorf(jsonrpc.CodeMethodNotFound, "exec-server stub does not implement `%s` yet", message.Method)
	}
	if refusal != nil {
		run = func(*request) (any, error) { return nil, refusal }
	}
	r.lane, r.size = entry.lane, size
	r.run = func() { r.answer(message.ID, name, message.Trace, run) }

	if name == execwire.MethodInitialize && r.session == nil {
		// What is read next depends on the outcome.
		c.scheduler.awaitQuiet(c.ctx)
		r.run()
		return nil
	}
	return c.scheduler.submit(c.ctx, &r.job)
}

func (c *connection) bind(entry method, params []byte, r *request) (handler, *jsonrpc.Error) {
	run, err := entry.bind(params, &r.job)
	switch {
	case err != nil:
		return nil, invalidParams("%v", err)
	case entry.family != "" && r.session == nil:
		return nil, invalidRequest("client must call initialize before using %s methods", entry.family)
	case entry.family != "" && !c.initialized:
		return nil, invalidRequest("client must send initialized before using %s methods", entry.family)
	}
	return run, nil
}

func (r *request) answer(id jsonrpc.ID, name string, parent *jsonrpc.Trace, run handler) {
	r.caller = callerContext(r.conn.ctx, parent)
	var endSpan func(error)
	r.ctx, endSpan = r.conn.server.telemetry.startRequest(r.caller, name)
	result, err := run(r)
	if err == nil {
		r.conn.reply(id, result, nil)
	} else if refusal, ok := errors.AsType[*jsonrpc.Error](err); ok {
		r.conn.reply(id, nil, refusal)
	} else if r.ctx.Err() == nil {
		r.conn.reply(id, nil, jsonrpc.Errorf(jsonrpc.CodeInternal, "%v", err))
	}
	endSpan(err)
	if r.afterReply != nil {
		r.afterReply()
	}
}

func invalidRequest(format string, args ...any) *jsonrpc.Error {
	return jsonrpc.Errorf(jsonrpc.CodeInvalidRequest, format, args...)
}

func invalidParams(format string, args ...any) *jsonrpc.Error {
	return jsonrpc.Errorf(jsonrpc.CodeInvalidParams, format, args...)
}
