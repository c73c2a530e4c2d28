package remote

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/coder/websocket"

	"github.com/peerproof/peerproof/internal/execrelay"
)

// The pause before another try doubles from the first to the longest. A connection
// that lasted longer than that starts it afresh.
const (
	firstPause   = 25 * time.Millisecond
	longestPause = 10 * time.Second
)

// Config says where to register, and what to do with clients.
type Config struct {
	Registry, EnvironmentID, APIKey string
	Transport                       http.RoundTripper
	// PingInterval is also how long the relay has to answer a ping.
	PingInterval time.Duration
	// Serve handles one client, and returns when the stream or the context ends.
	Serve func(context.Context, *Stream)
	// Warn is told of each failure that will be tried again.
	Warn func(error)
}

type executor struct {
	Config
	client       *http.Client
	identity     execrelay.Identity
	registration *execrelay.Registration
}

// Run returns nil when the context ends, or an error that trying again will not mend.
func Run(ctx context.Context, config Config) error {
	if err := checkURL(config.Registry, "http", "https"); err != nil {
		return fmt.Errorf("the registry's URL is refused: %w", err)
	}
	e := &executor{Config: config, identity: execrelay.NewIdentity(), client: &http.Client{
		Transport:     config.Transport,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
	for pause := firstPause; ; pause = min(2*pause, longestPause) {
		began := time.Now()
		err := e.connect(ctx)
		if ctx.Err() != nil {
			return nil
		}
		if _, isFatal := errors.AsType[fatal](err); isFatal {
			return err
		}
		if err != nil {
			e.Warn(err)
		} else if time.Since(began) > longestPause {
			pause = firstPause
		}
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(pause):
		}
	}
}

// connect serves one WebSocket, and returns nil if there was one.
func (e *executor) connect(ctx context.Context) (err error) {
	if e.registration == nil {
		if e.registration, err = e.register(ctx); err != nil {
			return fmt.Errorf("registering: %w", err)
		}
	}
	dialing, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	ws, response, err := websocket.Dial(dialing, e.registration.URL, &websocket.DialOptions{HTTPClient: e.client}) //nolint:bodyclose // The library owns it.
	if err != nil {
		if response != nil && response.StatusCode/100 == 4 {
			e.registration = nil // The relay no longer knows it.
		}
		return fmt.Errorf("dialling the relay: %w", withoutURL(err))
	}
	(&socket{executor: e, ws: ws, streams: map[string]*Stream{}}).serve(ctx)
	return nil
}
