package clientscript

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/url"
	"time"

	"github.com/peerproof/peerproof/fakes/internal/engine"
	"github.com/peerproof/peerproof/fakes/orchestrator"
	"github.com/peerproof/peerproof/fakes/script"
	"github.com/peerproof/peerproof/spec/execwire"
)

var orchestratorRole = role{
	opener: "connect", defaultTransport: "websocket",
	transports: map[string]transport{
		"websocket": {args: []string{"--listen", "ws://127.0.0.1:0"}, scheme: "ws"},
		"stdio":     {args: []string{"--listen", "stdio"}},
	},
	language: languageOf(
		engine.Define(connect.play, nil),
		engine.Define(closed.play, nil),
		engine.Define(start.play, nil),
		engine.Define(input.play, nil),
		engine.Define(output.play, nil),
		engine.Define(finish.play, finish.check),
		engine.RequestVerb, engine.NotifyVerb, engine.ExpectVerb, engine.SendVerb, engine.WriteVerb, engine.TogetherVerb,
	),
}

// LoadOrchestrator reads a YAML or JSON script for the client of an exec server. An error
// gives file, line and cause.
func LoadOrchestrator(path string) (*Script, error) { return engine.Load(path, orchestratorRole.parse) }

// execConnection gives the engine a connection to write to.
type execConnection struct {
	*orchestrator.Conn
	isWebSocket, resumed bool
	ended                chan struct{}
}

func (c *execConnection) Write(data []byte) (int, error) {
	select {
	case <-c.ended:
		return 0, orchestrator.ErrClosed
	default:
	}
	message := bytes.Clone(data)
	if c.isWebSocket {
		message = bytes.TrimSuffix(message, []byte("\n"))
	}
	c.SendRaw(message)
	return len(data), nil
}

func (c *execConnection) feed(peer *engine.Peer) {
	defer close(c.ended)
	for next := 0; ; next++ {
		message, err := c.Await(context.Background(), next, func(orchestrator.Message) bool { return true })
		if err != nil {
			peer.End(err)
			return
		}
		peer.Receive(message.Raw)
	}
}

// connect opens a connection and does the handshake. The steps that follow talk on it.
type connect struct {
	// Name is also that of a variable for the result of initialize.
	Name string `yaml:"connect,required" variable:"sets"`
	// Resume names an earlier connection, whose session this one takes over.
	Resume string `yaml:"resume"`
	// Handshake is false to leave initialize and initialized to the script.
	Handshake *bool         `yaml:"handshake"`
	Within    time.Duration `yaml:"within"`
	step
}

func (s connect) shakesHands() bool { return s.Handshake == nil || *s.Handshake }

func (s connect) outline(o *outline) error {
	if s.Resume != "" && !s.shakesHands() {
		return errors.New("resume is a part of the handshake, which is turned off")
	}
	if err := o.refer(s.Resume); s.Resume != "" && err != nil {
		return err
	}
	return o.open(s.Name)
}

func (s connect) play(ctx context.Context, r *engine.Run) error {
	st := stageOf(r)
	conn, err := s.dial(ctx, st)
	if err != nil {
		return err
	}
	exec := &execConnection{Conn: conn, isWebSocket: st.URL != "", resumed: s.Resume != "", ended: make(chan struct{})}
	c := &connection{peer: r.NewPeer(s.Name, exec), close: conn.Close, exec: exec}
	st.add(r, s.Name, c)
	st.tasks.Go(func() { exec.feed(c.peer) })
	if !s.shakesHands() {
		return nil
	}
	return s.handshake(ctx, r)
}

func (s connect) dial(ctx context.Context, st *stage) (*orchestrator.Conn, error) {
	options := orchestrator.Options{Transcript: st.Transcript, Name: s.Name, Header: st.header()}
	isFirst := len(st.connections) == 0
	if st.URL == "" && !isFirst {
		return nil, unplayable{errors.New("stdio has only one connection; use the websocket transport")}
	}
	if st.URL == "" {
		return orchestrator.Attach(st.process.Stdout, st.process.Stdin, options), nil
	}
	ctx, cancel := st.within(ctx, s.Within)
	defer cancel()
	conn, err := orchestrator.Dial(ctx, st.URL, options)
	if urlErr, quotesURL := errors.AsType[*url.Error](err); quotesURL {
		err = urlErr.Err // The URL may hold a token.
	}
	if err != nil && isFirst {
		return nil, unplayable{fmt.Errorf("cannot connect: %w", err)}
	}
	return conn, err
}

func (s connect) handshake(ctx context.Context, r *engine.Run) (err error) {
	initialize := script.Request{Method: execwire.MethodInitialize, Params: `{"clientName":"peerproof"}`, Within: s.Within}
	if s.Resume != "" {
		if initialize.Params, err = r.Expand(initialize.Params.Merge(script.JSONf(`{"resumeSessionId":%v}`, "${"+s.Resume+".sessionId}"))); err != nil {
			return err
		}
	}
	patience, cancel := stageOf(r).within(ctx, s.Within)
	defer cancel()
	_, response, err := r.Exchange(ctx, initialize)
	// The server may not yet have noticed that the old connection is gone.
	attached := script.JSONf(`{"error":{"code":%v}}`, execwire.CodeSessionAttached)
	for pause := time.Millisecond; err == nil && response.Fits(attached) && r.Sleep(patience, pause) == nil; pause *= 2 {
		_, response, err = r.Exchange(ctx, initialize)
	}
	if err != nil {
		return err
	}
	if pattern := script.JSON(`{"result":{"sessionId":{"$present":true}},"error":null}`); !response.Fits(pattern) {
		return errors.New(engine.Nearest(pattern, []script.JSON{response}))
	}
	r.Set(s.Name, response.Get("result"))
	return r.Notify(execwire.MethodInitialized, `{}`)
}

// closed waits for the server to end a connection.
type closed struct {
	Name   string        `yaml:"closed,required"`
	Within time.Duration `yaml:"within"`
	step
}

func (s closed) outline(o *outline) error { return o.refer(s.Name) }

func (s closed) play(ctx context.Context, r *engine.Run) error {
	if err := r.Flush(ctx); err != nil {
		return err
	}
	st := stageOf(r)
	ctx, cancel := st.within(ctx, s.Within)
	defer cancel()
	conn := st.connections[s.Name].exec
	// Junk from the server also ends the reading, but is no close.
	_, err := conn.Await(ctx, 0, func(orchestrator.Message) bool { return false })
	if errors.Is(err, orchestrator.ErrClosed) {
		return nil
	}
	return fmt.Errorf("the server has not ended the connection: %w", err)
}
