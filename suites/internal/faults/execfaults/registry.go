package execfaults

import (
	"bytes"
	"io"
	"net/http"
	"net/http/httptest"
	"path"
	"slices"
	"strings"

	"github.com/coder/websocket"

	"github.com/peerproof/peerproof/internal/execrelay"
)

// remoteHooks stand between a remote server and its registry. They cannot see inside
// the Noise channel. Any may be nil.
type remoteHooks struct {
	// posting sees the server's requests, and answered the registry's answers. The word
	// is the end of the path.
	posting  func(word string, header http.Header, body *message)
	answered func(word string, status *int, body *message)
	// upgrade returns the status for the server's WebSocket, given the relay's.
	upgrade func(r *relay, status int) int
	// frame says what becomes of a frame, which it may change.
	frame func(fromServer bool, frame *execrelay.Frame) fate
}

type fate int

const (
	passed fate = iota
	lost
	// fatal takes the whole WebSocket with it.
	fatal
)

// interceptRegistry reports whether the server is in remote mode.
func (r *relay) interceptRegistry() bool {
	flag := slices.Index(r.server.Args, "--remote")
	if flag < 0 {
		return false
	}
	registry := r.server.Args[flag+1]
	r.server.Args[flag+1] = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if request.Method == http.MethodPost {
			r.relayPost(w, request, registry)
		} else {
			r.relayFrames(w, request, registry)
		}
	})).URL
	return true
}

func (r *relay) relayPost(w http.ResponseWriter, request *http.Request, registry string) {
	word, body := path.Base(request.URL.Path), &message{}
	body.raw, _ = io.ReadAll(request.Body)
	r.note(request.Header.Get("Authorization") + " " + body.get("harness_key_authorization").Str)
	if r.remote.posting != nil {
		r.remote.posting(word, request.Header, body)
	}
	forwarded, _ := http.NewRequestWithContext(request.Context(), request.Method, registry+request.URL.Path, bytes.NewReader(body.raw))
	forwarded.Header = request.Header
	response, err := http.DefaultClient.Do(forwarded)
	if err != nil {
		w.WriteHeader(http.StatusBadGateway)
		return
	}
	defer response.Body.Close()
	body.raw, _ = io.ReadAll(response.Body)
	if r.remote.answered != nil {
		r.remote.answered(word, &response.StatusCode, body)
	}
	w.WriteHeader(response.StatusCode)
	_, _ = w.Write(bytes.ReplaceAll(body.raw, []byte(strings.TrimPrefix(registry, "http://")), []byte(request.Host)))
}

func (r *relay) relayFrames(w http.ResponseWriter, request *http.Request, registry string) {
	status := http.StatusSwitchingProtocols
	if r.remote.upgrade != nil {
		status = r.remote.upgrade(r, status)
	}
	if status != http.StatusSwitchingProtocols {
		w.WriteHeader(status)
		return
	}
	relay, response, err := websocket.Dial(request.Context(), registry+request.URL.RequestURI(), nil) //nolint:bodyclose // The library owns the body.
	if err != nil {
		if status = http.StatusBadGateway; response != nil && r.remote.upgrade != nil {
			status = r.remote.upgrade(r, response.StatusCode)
		} else if response != nil {
			status = response.StatusCode
		}
		w.WriteHeader(status)
		return
	}
	if server, err := websocket.Accept(w, request, nil); err == nil {
		go r.pumpFrames(false, newSocketEnd(relay), newSocketEnd(server))
		r.pumpFrames(true, newSocketEnd(server), newSocketEnd(relay))
	}
}

func (r *relay) pumpFrames(fromServer bool, from, to end) {
	defer from.close()
	defer to.close()
	for m, err := from.read(); err == nil; m, err = from.read() {
		frame, _ := execrelay.DecodeFrame(m.raw)
		outcome := passed
		if r.remote.frame != nil {
			outcome = r.remote.frame(fromServer, &frame)
		}
		switch outcome {
		case passed:
			to.write(&message{raw: frame.Encode(), binary: true})
		case fatal:
			return
		case lost:
		}
	}
}
