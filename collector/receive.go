package collector

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"strings"
	"time"
	"unsafe"
)

// Encoding is how a request carried its data.
type Encoding string

// The encodings.
const (
	JSON     Encoding = "http/json"
	Protobuf Encoding = "http/protobuf"
	GRPC     Encoding = "grpc"
)

// Request is one export as it arrived, accepted or not. Do not change its contents.
type Request struct {
	// Signal is empty if the path names none.
	Signal Signal
	// Encoding is empty if the content type names none.
	Encoding Encoding
	Time     time.Time
	// URL is the path and query.
	URL string
	// Header holds the trailers and Host too.
	Header http.Header
	// Body is decompressed, and without its gRPC frame.
	Body []byte
	// Status is the HTTP status of the answer, or the one that a gRPC code stands for.
	Status int
	// Problem says why the request was not accepted.
	Problem string

	// values is the digest of the records. It is nil if the body could not be decoded.
	values      *string
	recordCount int
	// counts is set if the request was accepted and repeats no earlier one.
	counts bool
}

// records decodes the body again. Records take several times the memory of their
// body, so they are kept only once a query has asked for them.
func (r *Request) records() batch {
	if r.values == nil {
		return batch{}
	}
	records, _ := decodeBatch(r.Signal, r.Encoding, r.Body) // It succeeded on arrival.
	return records
}

// bodyText is the body without a copy. A kept body never changes.
func (r *Request) bodyText() string { return unsafe.String(unsafe.SliceData(r.Body), len(r.Body)) }

// rejection is a reason not to accept a request.
type rejection struct {
	status int
	reason string
	// unread means that part of the body could not be kept or decompressed.
	unread bool
}

var signalByPath = map[string]Signal{
	"/v1/logs":    Logs,
	"/v1/traces":  Traces,
	"/v1/metrics": Metrics,

	"/opentelemetry.proto.collector.logs.v1.LogsService/Export":       Logs,
	"/opentelemetry.proto.collector.trace.v1.TraceService/Export":     Traces,
	"/opentelemetry.proto.collector.metrics.v1.MetricsService/Export": Metrics,
}

var encodingByType = map[string]Encoding{
	"application/json":       JSON,
	"application/x-protobuf": Protobuf,
	"application/grpc":       GRPC,
	"application/grpc+proto": GRPC,
}

func (c *Collector) receive(w http.ResponseWriter, r *http.Request) {
	mediaType, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type"))
	request := Request{
		Signal: signalByPath[r.URL.Path], Encoding: encodingByType[mediaType],
		Time: time.Now(), URL: r.RequestURI, Status: http.StatusOK,
	}
	// The body is read first, because even a misdirected request can leak.
	var rejected rejection
	request.Body, rejected = c.readBody(r, request.Encoding)
	request.Header = allHeaders(r)
	if rejected.status == 0 {
		rejected = decode(r.Method, &request)
	}
	var refusal Refusal
	if rejected.status == 0 {
		if refusal = c.takeRefusal(request.Signal); refusal.Status != 0 {
			rejected = rejection{status: refusal.Status, reason: "refused by script"}
		}
	}
	if rejected.status != 0 {
		request.Status, request.Problem = rejected.status, rejected.reason
	}
	c.keep(&request, rejected.unread)
	c.holdBack(r.Context(), refusal)
	answer(w, request, refusal.RetryAfter)
}

func allHeaders(r *http.Request) http.Header {
	header := r.Header.Clone()
	header.Set("Host", r.Host)
	for name, values := range r.Trailer {
		header[name] = append(header[name], values...)
	}
	return header
}

func decode(method string, request *Request) rejection {
	switch {
	case request.Signal == "":
		return rejection{status: http.StatusNotFound, reason: "the path is not /v1/logs, /v1/traces or /v1/metrics"}
	case method != http.MethodPost:
		return rejection{status: http.StatusMethodNotAllowed, reason: "the method is not POST"}
	case request.Encoding == "":
		return rejection{status: http.StatusUnsupportedMediaType, reason: "the content type is not application/json or application/x-protobuf"}
	}
	records, err := decodeBatch(request.Signal, request.Encoding, request.Body)
	if err != nil {
		// The decoder's own text quotes the body, which may hold a secret.
		return rejection{status: http.StatusBadRequest, reason: fmt.Sprintf("the body is not valid OTLP %s (%s)", request.Signal, request.Encoding)}
	}
	request.values = new(digestOf(records))
	request.recordCount = len(records.logs) + len(records.spans) + len(records.metrics)
	return rejection{}
}

func (c *Collector) readBody(r *http.Request, encoding Encoding) ([]byte, rejection) {
	compression, limit := r.Header.Get("Content-Encoding"), c.options.MaxRequestBytes
	if encoding == GRPC {
		limit += grpcPrefixBytes
	}
	body, err := readUpTo(r.Body, limit, r.ContentLength)
	switch {
	case errors.Is(err, errTooLarge):
		return body, c.tooLarge()
	case err != nil:
		// If Close cut it, the sender had more to say.
		return body, rejection{status: http.StatusBadRequest, reason: "the upload was cut short", unread: compression != "" || c.isClosing()}
	case encoding == GRPC:
		message, compressed, whole := unframe(body)
		if !whole {
			return body, rejection{status: http.StatusBadRequest, reason: "the body is not one gRPC message", unread: compressed}
		}
		if body, compression = message, ""; compressed {
			compression = r.Header.Get("Grpc-Encoding")
		}
	}
	return c.decompress(body, strings.ToLower(compression))
}

func (c *Collector) decompress(body []byte, compression string) ([]byte, rejection) {
	switch {
	case (compression == "" || compression == "identity") && bytes.HasPrefix(body, []byte("\x1f\x8b")):
		return body, rejection{status: http.StatusBadRequest, reason: "the body is gzip, but no header says so", unread: true}
	case compression == "" || compression == "identity":
		return body, rejection{}
	case compression != "gzip":
		return body, rejection{status: http.StatusUnsupportedMediaType, reason: "the compression is not gzip", unread: true}
	}
	reader, err := gzip.NewReader(bytes.NewReader(body))
	if err == nil {
		body, err = readUpTo(reader, c.options.MaxRequestBytes, 0)
	}
	switch {
	case errors.Is(err, errTooLarge):
		return body, c.tooLarge()
	case err != nil:
		return body, rejection{status: http.StatusBadRequest, reason: "the body is not valid gzip", unread: true}
	}
	return body, rejection{}
}

func (c *Collector) tooLarge() rejection {
	reason := "the body is over the limit of " + sizeText(c.options.MaxRequestBytes)
	return rejection{status: http.StatusRequestEntityTooLarge, reason: reason, unread: true}
}

var errTooLarge = errors.New("too large")

// readUpTo returns what it has read even with an error. An announced size saves copying.
func readUpTo(r io.Reader, limit, announced int64) (data []byte, err error) {
	// More is not set aside on the sender's word alone.
	const trusted = 4 << 20
	if announced > 0 && announced <= min(limit, trusted) {
		buffer := bytes.NewBuffer(make([]byte, 0, announced+bytes.MinRead))
		_, err = buffer.ReadFrom(io.LimitReader(r, limit+1))
		data = buffer.Bytes()
	} else {
		data, err = io.ReadAll(io.LimitReader(r, limit+1))
	}
	if int64(len(data)) > limit {
		return data, errTooLarge
	}
	return data, err
}
