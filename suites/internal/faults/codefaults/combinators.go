package codefaults

import (
	"cmp"
	"strings"

	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/proto"

	"github.com/peerproof/peerproof/spec/codewire/codepb"
)

func onRequest[T proto.Message](edit func(*call, T)) hooks {
	return hooks{request: func(c *call) {
		if request, ok := c.message.(T); ok {
			edit(c, request)
		}
	}}
}

func onExecute(edit func(*codepb.ExecuteRequest)) hooks {
	return onRequest(func(_ *call, request *codepb.ExecuteRequest) { edit(request) })
}

// replacingResponse passes on what the function returns.
func replacingResponse[T proto.Message](replace func(*call, T) []proto.Message) hooks {
	return hooks{response: func(c *call, message proto.Message) []proto.Message {
		if response, ok := message.(T); ok {
			return replace(c, response)
		}
		return []proto.Message{message}
	}}
}

func onResponse[T proto.Message](edit func(*call, T)) hooks {
	return replacingResponse(func(c *call, response T) []proto.Message {
		edit(c, response)
		return []proto.Message{response}
	})
}

// dropping withholds the responses that fit.
func dropping[T proto.Message](fits func(T) bool) hooks {
	return replacingResponse(func(_ *call, response T) []proto.Message {
		if fits(response) {
			return nil
		}
		return []proto.Message{response}
	})
}

// onOutcome edits the outcome of an Execute, a Wait or a Terminate.
func onOutcome(edit func(*call, *codepb.ExecutionOutcome)) hooks {
	return onResponse(func(c *call, response proto.Message) {
		event, _ := response.(*codepb.ExecuteEvent)
		waited, _ := response.(*codepb.WaitResponse)
		if outcome := cmp.Or(event.GetOutcome(), waited.GetLiveCell()); outcome != nil {
			edit(c, outcome)
		}
	})
}

// losingOutputOf empties the outcomes of one method.
func losingOutputOf(method string) hooks {
	return onOutcome(func(c *call, outcome *codepb.ExecutionOutcome) {
		if c.method == method {
			outcome.ContentItems = nil
		}
	})
}

// onText edits each text item.
func onText(edit func(string) string) hooks {
	return onOutcome(func(_ *call, outcome *codepb.ExecutionOutcome) {
		for _, item := range outcome.GetContentItems() {
			if text := item.GetText(); text != nil {
				text.Text = edit(text.GetText())
			}
		}
	})
}

// restating turns one status into another.
func restating(from, to codes.Code) hooks {
	return hooks{status: func(c *call) {
		if c.code == from {
			c.code = to
		}
	}}
}

// ignoring answers a method with success, and does nothing.
func ignoring(method string) hooks {
	return hooks{request: func(c *call) {
		if c.method == method {
			// The host acknowledges this, with the same empty response.
			c.method, c.message = "AcknowledgeNotification", &codepb.AcknowledgeNotificationRequest{SessionId: sessionOf(c), NotificationId: sessionOf(c)}
		}
	}}
}

func sessionOf(c *call) string { return c.message.(interface{ GetSessionId() string }).GetSessionId() }

// before runs JavaScript ahead of each cell, where it may change the globals.
func before(script string) hooks {
	return onExecute(func(request *codepb.ExecuteRequest) { request.Source = "{" + script + "}\n" + request.GetSource() })
}

// redefining replaces a global by a function that may call the old one as real.
func redefining(name, function string) hooks {
	return before("const real = " + name + "; globalThis." + name + " = " + function)
}

// rewriting changes the source, for what no global can.
func rewriting(from, to string) hooks {
	return onExecute(func(request *codepb.ExecuteRequest) {
		request.Source = strings.ReplaceAll(request.GetSource(), from, to)
	})
}

// and joins hooks of different kinds.
func (h hooks) and(other hooks) hooks {
	if other.response != nil {
		h.response = other.response
	}
	if other.status != nil {
		h.status = other.status
	}
	if other.spans != nil {
		h.spans = other.spans
	}
	return h
}

// onlyFor limits a response hook to one method.
func (h hooks) onlyFor(method string) hooks {
	return hooks{response: func(c *call, message proto.Message) []proto.Message {
		if c.method != method {
			return []proto.Message{message}
		}
		return h.response(c, message)
	}}
}
