package grpchost

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"math/big"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/proto"

	"github.com/peerproof/peerproof/spec/codewire"
	"github.com/peerproof/peerproof/spec/codewire/codepb"
)

// A request is read just if it begins with a whole message, and is otherwise refused with a status.
func FuzzRequestBody(f *testing.F) {
	for _, body := range []string{"", "\x00\x00\x00\x00\x03\x0a\x01x", "\x00\x00\x00\x00\x00more", "\x00\x04\x00\x00\x01", "\x01\x00\x00\x00\x00"} {
		f.Add([]byte(body))
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		var got, want codepb.ExecuteRequest
		err := (&call{request: &http.Request{Body: io.NopCloser(bytes.NewReader(body))}}).RecvMsg(&got)

		whole := len(body) >= 5 && body[0] == 0 && int64(binary.BigEndian.Uint32(body[1:])) <= int64(len(body)-5)
		if whole && proto.Unmarshal(body[5:][:binary.BigEndian.Uint32(body[1:])], &want) == nil {
			if err != nil || !proto.Equal(&got, &want) {
				t.Errorf("got %v and %v, want %v", &got, err, &want)
			}
		} else if refusal, ok := errors.AsType[*codewire.Error](err); !ok || (refusal.Code != codes.Internal && refusal.Code != codes.OutOfRange) {
			t.Errorf("got %#v, want status 11 or 13", err)
		}
	})
}

// A timeout is read exactly or not at all, and any text survives as a status message.
func FuzzHeaders(f *testing.F) {
	for _, text := range []string{"", "S", "20m", "99999999H", "2562047H", "-1S", "100% é\n"} {
		f.Add(text)
	}
	grammar := regexp.MustCompile(`^([0-9]+)([HMSmun])$`)
	nanos := map[string]int64{"H": 3600e9, "M": 60e9, "S": 1e9, "m": 1e6, "u": 1e3, "n": 1}
	f.Fuzz(func(t *testing.T, text string) {
		timeout, given := parseTimeout(text)
		if parts := grammar.FindStringSubmatch(text); parts != nil {
			want, _ := new(big.Int).SetString(parts[1], 10)
			want.Mul(want, big.NewInt(nanos[parts[2]]))
			// gRPC allows eight digits.
			if (given && want.Cmp(big.NewInt(int64(timeout))) != 0) || (!given && len(parts[1]) <= 8 && want.IsInt64()) {
				t.Errorf("got %d ns and %v, want %v", timeout, given, want)
			}
		} else if given {
			t.Errorf("it was read as %v", timeout)
		}

		encoded := percentEncoded(text)
		if decoded, _ := url.PathUnescape(encoded); decoded != text || strings.ContainsFunc(encoded, func(r rune) bool { return r < ' ' || r > '~' }) {
			t.Errorf("it was encoded as %q", encoded)
		}
	})
}
