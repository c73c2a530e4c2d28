package appserver

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/peerproof/peerproof/fakes/internal/engine"
	"github.com/peerproof/peerproof/fakes/script"
)

// router decides, in the order that messages came, who answers each.
type router struct {
	*server
	// claims are the requests that an expect step will take and answer.
	claims      []script.JSON
	handlers    []*route
	initialized bool
}

type route struct {
	Handler
	used int
	met  func()
}

func (v *server) newRouter() *router {
	r := &router{server: v}
	r.claim(v.script.Steps)
	for i, steps := range v.script.Turns {
		r.claim(steps)
		v.turnsWanted = append(v.turnsWanted, v.peer.Want(fmt.Sprintf("turn %d of the script", i+1), `{"method":"turn/start"}`))
	}
	for _, handler := range v.script.On {
		r.claim(handler.Steps)
		met := func() {}
		if !handler.Optional {
			met = sync.OnceFunc(v.peer.Want("the handler for "+handler.Method, handler.pattern()))
		}
		r.handlers = append(r.handlers, &route{Handler: handler, met: met})
	}
	return r
}

func (r *router) claim(steps script.Steps) {
	patterns, _ := engine.Claims(steps)
	r.claims = append(r.claims, patterns...)
}

func (r *router) dispatch(ctx context.Context) {
	for {
		var batch []*engine.Message
		err := r.state.Until(ctx, func() bool {
			batch, r.queue = r.queue, nil
			return batch != nil
		})
		if err != nil {
			return
		}
		for _, message := range batch {
			r.route(ctx, message)
		}
	}
}

func (r *router) route(ctx context.Context, message *engine.Message) {
	method, wasInitialized := message.Method(), r.initialized
	if method == "initialize" && !wasInitialized {
		r.initialized = true
		r.state.Update(func() {
			r.experiments = message.Message.Fits(`{"params":{"capabilities":{"experimentalApi":true}}}`)
		})
	}
	run := r.run()
	run.Request = message
	claim := slices.IndexFunc(r.claims, message.Message.Fits)
	if claim >= 0 {
		r.noteScripted(method)
		r.claims = slices.Delete(r.claims, claim, claim+1)
		return
	}
	if handler := r.handlerFor(run); handler != nil {
		r.noteScripted(method)
		handler.used++
		handler.met()
		r.start(ctx, run, handler.Steps)
		return
	}
	// The only error of an answer is a second one, which a step has then beaten us to.
	switch {
	case r.script.Manual || !message.IsRequest():
	case method == "initialize" && wasInitialized:
		_ = refuse(run, "Already initialized")
	case !r.initialized:
		_ = refuse(run, "Not initialized")
	default:
		_ = r.answer(ctx, run, "")
	}
}

func (r *router) noteScripted(method string) {
	if method == "thread/start" || method == "thread/resume" {
		r.state.Update(func() { r.anyThread = true })
	}
}

func (r *router) handlerFor(run *engine.Run) *route {
	for _, handler := range r.handlers {
		// A pattern whose variables are not set yet fits nothing.
		pattern, err := run.Expand(handler.pattern())
		if err == nil && (handler.Times == 0 || handler.used < handler.Times) && run.Request.Message.Fits(pattern) {
			return handler
		}
	}
	return nil
}
