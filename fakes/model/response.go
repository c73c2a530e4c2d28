package model

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/peerproof/peerproof/fakes/internal/engine"
	"github.com/peerproof/peerproof/fakes/script"
)

// response is the answer to one request, while its steps are played.
type response struct {
	model   *Model
	request Request
	wire    http.ResponseWriter

	// created is set with the first event, streaming with the first byte on the wire.
	created, streaming, ended bool
	dropped                   bool
	events                    int
	items                     []script.JSON
	usage                     Tokens
}

func responseOf(r *engine.Run) *response { return r.Fake.(*response) }

// Write implements the script's wire. A client that has gone is no fault of the script.
func (p *response) Write(data []byte) (int, error) {
	p.open()
	_, _ = p.wire.Write(data)
	_ = http.NewResponseController(p.wire).Flush()
	return len(data), nil
}

func (p *response) open() {
	if !p.streaming {
		p.streaming = true
		p.wire.Header().Set("Content-Type", "text/event-stream")
		p.wire.Header().Set("Cache-Control", "no-cache")
	}
}

// emit sends an event, after response.created if it is the first.
func (p *response) emit(r *engine.Run, event script.JSON) error {
	if !p.created {
		if p.created = true; event.Get("type").Text() != "response.created" {
			if err := p.emit(r, p.status("created", "in_progress", "")); err != nil {
				return err
			}
		}
	}
	event, err := compact(script.JSONf(`{"sequence_number":%v}`, p.events).Merge(event))
	if err != nil {
		return err
	}
	p.events++
	// Through the engine, so that a together step can hold it back or split it.
	write := func(text string) error {
		return engine.PlayWrite(context.Background(), r, script.Write{Bytes: script.Literal(script.Bytes(text))})
	}
	return errors.Join(write("event: "+event.Get("type").Text()+"\ndata: "), r.Send(event), write("\n"))
}

// compact keeps an event on one line.
func compact(event script.JSON) (script.JSON, error) {
	data, err := event.MarshalJSON()
	return script.JSON(data), err
}

// status is an event about the response as a whole.
func (p *response) status(event, status string, more script.JSON) script.JSON {
	whole := script.JSONf(`{"id":%v,"object":"response","created_at":%v,"status":%v,"model":%v,"output":%v}`,
		fmt.Sprint("resp_", p.request.Number), time.Now().Unix(), status, p.request.Body.Get("model"), append([]script.JSON{}, p.items...))
	return script.JSONf(`{"type":%v,"response":%v}`, "response."+event, whole.Merge(more))
}

// item sends one output item: as it begins, then whatever between sends, then whole.
func (p *response) item(r *engine.Run, begun, whole script.JSON, between func() error) error {
	event := func(stage string, item script.JSON) script.JSON {
		return script.JSONf(`{"type":%v,"output_index":%v,"item":%v}`, "response.output_item."+stage, len(p.items), item)
	}
	err := p.emit(r, event("added", begun))
	if err == nil && between != nil {
		err = between()
	}
	if err == nil {
		err = p.emit(r, event("done", whole))
		p.items = append(p.items, whole)
	}
	return err
}

// finish ends a response whose steps have not. Failure is that of a step, or nil.
func (p *response) finish(r *engine.Run, failure error) {
	switch {
	case p.ended:
	case failure == nil:
		_ = p.emit(r, p.status("completed", "completed", script.JSONf(`{"usage":%v}`, p.usage.json()))) // Its JSON is ours.
	case p.streaming:
		_ = p.fail(r, "invalid_prompt", errorPrefix+failure.Error())
	default:
		refuse(p.wire, http.StatusBadRequest, failure.Error())
	}
	if p.dropped {
		panic(http.ErrAbortHandler)
	}
}

func (p *response) fail(r *engine.Run, code, message string) error {
	p.ended = true
	return p.emit(r, p.status("failed", "failed", script.JSONf(`{"error":{"code":%v,"message":%v}}`, code, message)))
}

// errorPrefix marks an error that the script did not ask for.
const errorPrefix = "peerproof fake model: "

func refuse(w http.ResponseWriter, status int, message string) {
	answer(w, status, script.JSONf(`{"error":{"message":%v,"type":"invalid_request_error","param":null,"code":null}}`, errorPrefix+message))
}

func answer(w http.ResponseWriter, status int, body script.JSON) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = fmt.Fprintln(w, body) // The client has gone.
}
