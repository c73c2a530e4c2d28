package execwire

// The method and the notification of an HTTP request that the server makes.
const (
	MethodHTTPRequest = "http/request"
	NotifyBodyDelta   = "http/request/bodyDelta"
)

// HTTPRequest is the params of http/request.
type HTTPRequest struct {
	Method string `json:"method"`
	URL    string `json:"url"`
	// RequestID names the deltas of a streamed response.
	RequestID string       `json:"requestId"`
	Headers   []HTTPHeader `json:"headers,omitzero"`
	Body      []byte       `json:"bodyBase64,omitzero"`
	// TimeoutMs covers the body too. Without it there is no limit.
	TimeoutMs *uint64 `json:"timeoutMs,omitzero"`
	// RedirectPolicy is "follow", the default, or "stop".
	RedirectPolicy string `json:"redirectPolicy,omitzero"`
	StreamResponse bool   `json:"streamResponse,omitzero"`
}

// HTTPHeader is one line of a header. Names may repeat.
type HTTPHeader struct {
	Name  string `json:"name"`
	Value string `json:"value"`
	// ValueEnvVar names a variable of the server, whose value is appended to Value.
	ValueEnvVar string `json:"valueEnvVar,omitzero"`
}

// HTTPResponse has lower-case header names, and no body if that is streamed.
type HTTPResponse struct {
	Status  int          `json:"status"`
	Headers []HTTPHeader `json:"headers"`
	Body    []byte       `json:"bodyBase64"`
}

// BodyDelta is a piece of a streamed body. Seq counts from 1.
type BodyDelta struct {
	RequestID string `json:"requestId"`
	Seq       uint64 `json:"seq"`
	Data      []byte `json:"deltaBase64"`
	Done      bool   `json:"done"`
	// Error, on the last piece, means that the body is incomplete.
	Error *string `json:"error"`
}
