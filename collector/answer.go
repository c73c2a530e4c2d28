package collector

import (
	"encoding/binary"
	"encoding/json"
	"math"
	"net/http"
	"strconv"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/encoding/protowire"
)

// Unary gRPC is served by hand. grpc-go shows a handler neither an oversize nor
// an undecodable message, and the leak search needs both.
const grpcPrefixBytes = 5

func unframe(body []byte) (message []byte, compressed, whole bool) {
	if len(body) < grpcPrefixBytes {
		return nil, false, false
	}
	message = body[grpcPrefixBytes:]
	return message, body[0] != 0, int64(binary.BigEndian.Uint32(body[1:])) == int64(len(message))
}

func grpcCode(status int) codes.Code {
	switch status {
	case http.StatusOK:
		return codes.OK
	case http.StatusBadRequest:
		return codes.InvalidArgument
	case http.StatusUnauthorized:
		return codes.Unauthenticated
	case http.StatusForbidden:
		return codes.PermissionDenied
	case http.StatusRequestEntityTooLarge:
		return codes.ResourceExhausted
	case http.StatusNotFound, http.StatusMethodNotAllowed, http.StatusUnsupportedMediaType:
		return codes.Unimplemented
	case http.StatusTooManyRequests, http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout:
		return codes.Unavailable
	default:
		return codes.Internal
	}
}

// rpcStatus is google.rpc.Status, the body of an OTLP/HTTP error. Empty, it is
// also the body of a success in both encodings.
type rpcStatus struct {
	Code    codes.Code `json:"code,omitzero"`
	Message string     `json:"message,omitzero"`
}

func (s rpcStatus) protobuf() []byte {
	if s.Code == codes.OK {
		return nil
	}
	body := protowire.AppendVarint(protowire.AppendTag(nil, 1, protowire.VarintType), uint64(s.Code))
	return protowire.AppendString(protowire.AppendTag(body, 2, protowire.BytesType), s.Message)
}

// answer ignores write errors: the exporter has gone, and the request is stored.
func answer(w http.ResponseWriter, request Request, retryAfter time.Duration) {
	status := rpcStatus{Code: grpcCode(request.Status), Message: request.Problem}
	if request.Encoding == GRPC {
		answerGRPC(w, status)
		return
	}
	if retryAfter > 0 {
		w.Header().Set("Retry-After", strconv.Itoa(int(math.Ceil(retryAfter.Seconds()))))
	}
	if request.Status == http.StatusMethodNotAllowed {
		w.Header().Set("Allow", http.MethodPost)
	}
	contentType, body := "application/x-protobuf", status.protobuf()
	if request.Encoding != Protobuf {
		contentType = "application/json"
		body, _ = json.Marshal(status)
	}
	w.Header().Set("Content-Type", contentType)
	w.WriteHeader(request.Status)
	_, _ = w.Write(body)
}

func answerGRPC(w http.ResponseWriter, status rpcStatus) {
	w.Header().Set("Content-Type", "application/grpc")
	w.Header().Set("Grpc-Accept-Encoding", "gzip")
	w.Header().Set("Trailer", "Grpc-Status, Grpc-Message")
	w.WriteHeader(http.StatusOK)
	if status.Code == codes.OK {
		_, _ = w.Write(make([]byte, grpcPrefixBytes))
	}
	_ = http.NewResponseController(w).Flush()
	w.Header().Set("Grpc-Status", strconv.Itoa(int(status.Code)))
	w.Header().Set("Grpc-Message", status.Message)
}
