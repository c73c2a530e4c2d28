package cells

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"

	"golang.org/x/sync/errgroup"

	"github.com/peerproof/peerproof/reference/codemode/internal/engine"
	"github.com/peerproof/peerproof/spec/codewire"
)

const (
	// entryOverhead is what an item or a stored value costs beyond its text.
	entryOverhead = 64
	// With this many notifications undelivered, the script is held back.
	maxPendingNotifications = 1024
)

// script serves what a cell's worker asks for. It belongs to the cell's goroutine.
type script struct {
	*cell
	request codewire.ExecuteRequest
	client  Client
	worker  *engine.Run

	snapshot, writes store

	callsLifetime        context.Context
	cancelCalls          context.CancelFunc
	calls, notifications errgroup.Group
}

func newScript(c *cell, request codewire.ExecuteRequest, client Client, snapshot store) *script {
	s := &script{cell: c, request: request, client: client, snapshot: snapshot}
	s.callsLifetime, s.cancelCalls = context.WithCancel(c.lifetime)
	s.notifications.SetLimit(maxPendingNotifications)
	return s
}

// run returns what the script threw, or else why the host had to end it.
func (s *script) run() (thrown *string, err error) {
	job := engine.Job{Source: s.request.Source, HeapBytes: s.session.options.MaxHeapBytes}
	for _, tool := range s.request.Tools {
		job.Tools = append(job.Tools, engine.Tool{Name: tool.Name, Description: tool.Description, Signature: tool.Signature})
	}
	if s.worker, err = s.session.runtime.pool.Start(s.lifetime, job); err != nil {
		return nil, fmt.Errorf("code-mode host could not start the cell: %w", err)
	}
	s.session.state.Update(func() {
		s.running = true
		s.startClock()
	})
	for {
		message, err := s.worker.Receive()
		if err != nil {
			return nil, fmt.Errorf("code-mode cell ended unexpectedly: %w", cmp.Or(s.worker.End(), err))
		}
		if err = s.serve(message); err != nil || message.Kind == engine.Done {
			if _ = s.worker.End(); message.Failed {
				thrown = &message.Text
			}
			return thrown, err
		}
	}
}

func (s *script) serve(message engine.Message) error {
	// What a terminated script had already written is kept, but it starts nothing more.
	if s.lifetime.Err() != nil && message.Kind != engine.Output {
		return nil
	}
	switch message.Kind {
	case engine.Output:
		return s.addOutput(message.Item)
	case engine.Yield:
		s.session.state.Update(s.yield)
	case engine.Notify:
		notification := codewire.Notification{CallID: s.request.CallID, CellID: s.id, Text: message.Text}
		if await := s.client.Notify(s.lifetime, notification); await != nil {
			s.notifications.Go(func() error { await(); return nil })
		}
	case engine.Call:
		s.call(message)
	case engine.Store:
		return s.writes.set(message.Key, message.Text, s.session.runtime.limits.StoreBytes)
	case engine.Load:
		s.worker.Send(engine.Message{Kind: engine.Loaded, Text: cmp.Or(s.writes.values[message.Key], s.snapshot.values[message.Key])})
	case engine.Idle:
		s.session.state.Update(func() {
			s.atFrontier = message.ID == s.answers && (len(s.unanswered) > 0 || !message.Timers)
			s.reportFrontier()
		})
	}
	return nil
}

func (s *script) addOutput(item codewire.Item) error {
	s.session.state.Lock()
	defer s.session.state.Unlock()
	limit := s.session.runtime.limits.OutputBytes
	if s.outputBytes += len(item.Value) + entryOverhead; s.outputBytes > limit {
		return fmt.Errorf("code-mode cell has more than %d bytes of uncollected output", limit)
	}
	s.output = append(s.output, item)
	return nil
}

func (s *script) call(message engine.Message) {
	session, tool := s.session, s.request.Tools[message.Tool]
	call := codewire.ToolCall{CellID: s.id, ID: "tool-" + strconv.Itoa(message.ID), Tool: tool.ToolName, Kind: tool.Kind}
	if message.Text != "" {
		call.Input = json.RawMessage(message.Text)
	}
	var admitted bool
	session.state.Update(func() {
		if admitted = session.pendingCalls < session.options.MaxPendingCalls; admitted {
			session.pendingCalls++
			s.unanswered = append(s.unanswered, call.ID)
		} else {
			s.answers++
		}
		s.atFrontier = false
	})
	if !admitted {
		s.worker.Send(engine.Message{Kind: engine.Answer, ID: message.ID, Failed: true, Text: "code-mode session has too many pending delegate calls"})
		return
	}
	await := s.client.Call(s.callsLifetime, call)
	s.calls.Go(func() error {
		result, err := await()
		session.state.Update(func() {
			session.pendingCalls--
			s.unanswered = slices.DeleteFunc(s.unanswered, func(id string) bool { return id == call.ID })
			s.answers, s.atFrontier = s.answers+1, false
		})
		answer := engine.Message{Kind: engine.Answer, ID: message.ID, Text: cmp.Or(string(result.Output), "null"), MCP: result.MCP}
		if err != nil {
			answer.Failed, answer.Text = true, err.Error()
		}
		// A script must not see its own cancellation as a failed call.
		if s.callsLifetime.Err() == nil {
			s.worker.Send(answer)
		}
		return nil
	})
}

// endCallbacks lets notifications drain, unless the cell is terminated, and cancels tool calls.
func (s *script) endCallbacks() {
	_ = s.notifications.Wait()
	s.cancelCalls()
	_ = s.calls.Wait()
}
