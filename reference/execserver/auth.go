package execserver

import (
	"crypto/sha256"
	"crypto/subtle"
	"encoding/hex"
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"
)

// tokenDigest is the SHA-256 of a capability token. Comparing digests takes the same
// time whatever the length of a guess.
type tokenDigest [sha256.Size]byte

func digestOf(token string) *tokenDigest { return new(tokenDigest(sha256.Sum256([]byte(token)))) }

// refusal is why an upgrade is not authorized, or "". A nil digest lets all in.
func (d *tokenDigest) refusal(header http.Header) string {
	values := header.Values("Authorization")
	scheme, token, _ := strings.Cut(header.Get("Authorization"), " ")
	switch token = strings.Trim(token, " \t"); {
	case d == nil:
		return ""
	case len(values) == 0:
		return "missing websocket bearer token"
	case len(values) > 1 || !strings.EqualFold(scheme, "Bearer") || token == "":
		return "invalid authorization header"
	case subtle.ConstantTimeCompare(d[:], digestOf(token)[:]) != 1:
		return "invalid websocket bearer token"
	}
	return ""
}

type authFlags struct{ mode, tokenFile, tokenSHA256 string }

// digest is nil if no authentication is asked for.
func (a authFlags) digest() (*tokenDigest, error) {
	switch {
	case a == authFlags{}:
		return nil, nil
	case a.mode != "capability-token":
		return nil, errors.New("a token needs --ws-auth capability-token, which is the only mode")
	case (a.tokenFile == "") == (a.tokenSHA256 == ""):
		return nil, errors.New("--ws-auth needs either --ws-token-file or --ws-token-sha256")
	case a.tokenSHA256 != "":
		digest, err := hex.DecodeString(a.tokenSHA256)
		if err != nil || len(digest) != sha256.Size {
			return nil, errors.New("--ws-token-sha256 must be 64 hex digits")
		}
		return (*tokenDigest)(digest), nil
	}
	data, err := os.ReadFile(a.tokenFile)
	if err != nil {
		return nil, fmt.Errorf("--ws-token-file: %w", err)
	}
	token := strings.TrimSpace(strings.TrimPrefix(string(data), "\ufeff"))
	if token == "" || strings.ContainsAny(token, "\r\n") {
		return nil, fmt.Errorf("--ws-token-file: %s must hold one token on one line", a.tokenFile)
	}
	return digestOf(token), nil
}
