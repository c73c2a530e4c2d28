package codemode

import (
	"context"
	"fmt"

	"github.com/peerproof/peerproof/fakes/transcript"
	"github.com/peerproof/peerproof/spec/codewire"
)

// recorded gives an in-process session the transcript that a wire would have.
type recorded struct {
	session    codewire.Session
	transcript *transcript.Transcript
}

func (r recorded) note(kind transcript.Kind, format string, args ...any) {
	r.transcript.Add("", kind, fmt.Appendf(nil, format, args...))
}

// call notes a call, and returns the function that notes its reply.
func (r recorded) call(method, argument string) func(codewire.Outcome, error) (codewire.Outcome, error) {
	r.note(transcript.Sent, "%s %s", method, argument)
	return func(outcome codewire.Outcome, err error) (codewire.Outcome, error) {
		r.note(transcript.Received, "%s: %v", method, reply{outcome, err})
		return outcome, err
	}
}

func (r recorded) Execute(ctx context.Context, request codewire.ExecuteRequest, d codewire.Delegate) (codewire.Execution, error) {
	replied := r.call("Execute", request.Source)
	started, err := r.session.Execute(ctx, request, recordedDelegate{d, r})
	if err != nil {
		_, _ = replied(codewire.Outcome{}, err)
		return started, err
	}
	return codewire.Execution{CellID: started.CellID, Outcome: func() (codewire.Outcome, error) { return replied(started.Outcome()) }}, nil
}

func (r recorded) ExecuteToPending(ctx context.Context, request codewire.ExecuteRequest, d codewire.Delegate) (codewire.Outcome, error) {
	return r.call("ExecuteToPending", request.Source)(r.session.ExecuteToPending(ctx, request, recordedDelegate{d, r}))
}

func (r recorded) Wait(ctx context.Context, request codewire.WaitRequest) (codewire.Outcome, error) {
	return r.call("Wait", "cell "+request.CellID)(r.session.Wait(ctx, request))
}

func (r recorded) WaitToPending(ctx context.Context, cellID string) (codewire.Outcome, error) {
	return r.call("WaitToPending", "cell "+cellID)(r.session.WaitToPending(ctx, cellID))
}

func (r recorded) Terminate(ctx context.Context, request codewire.TerminateRequest) (codewire.Outcome, error) {
	return r.call("Terminate", "cell "+request.CellID)(r.session.Terminate(ctx, request))
}

func (r recorded) Shutdown(ctx context.Context) error {
	_, err := r.call("Shutdown", "")(codewire.Outcome{}, r.session.Shutdown(ctx))
	return err
}

type recordedDelegate struct {
	delegate codewire.Delegate
	recorded
}

func (r recordedDelegate) InvokeTool(ctx context.Context, call codewire.ToolCall) (codewire.ToolResult, error) {
	r.note(transcript.Received, "InvokeTool %s of cell %s: %s(%s)", call.ID, call.CellID, call.Tool.Name, call.Input)
	defer r.note(transcript.Sent, "InvokeTool %s of cell %s returns", call.ID, call.CellID)
	return r.delegate.InvokeTool(ctx, call)
}

func (r recordedDelegate) Notify(ctx context.Context, notification codewire.Notification) error {
	r.note(transcript.Received, "Notify of cell %s: %s", notification.CellID, notification.Text)
	defer r.note(transcript.Sent, "Notify of cell %s returns", notification.CellID)
	return r.delegate.Notify(ctx, notification)
}

func (r recordedDelegate) CellClosed(cellID string) {
	r.note(transcript.Received, "CellClosed %s", cellID)
	r.delegate.CellClosed(cellID)
}
