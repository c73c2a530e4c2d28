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

// TokenDigest is the SHA-256 of a capability token. Comparing digests takes the same
// time whatever the length of a guess.
type TokenDigest [sha256.Size]byte

// DigestOf hashes a token.
func DigestOf(token string) *TokenDigest { return new(TokenDigest(sha256.Sum256([]byte(token)))) }

// refusal is why an upgrade is not authorized, or "". A nil digest lets all in.
func (d *TokenDigest) refusal(header http.Header) string {
	values := header.Values("Authorization")
	scheme, token, _ := strings.Cut(header.Get("Authorization"), " ")
	switch token = strings.TrimSpace(token); {
	case d == nil:
		return ""
	case len(values) == 0:
		return "missing websocket bearer token"
	case len(values) > 1 || !strings.EqualFold(scheme, "Bearer") || token == "":
		return "invalid authorization header"
	case subtle.ConstantTimeCompare(d[:], DigestOf(token)[:]) != 1:
		return "invalid websocket bearer token"
	}
	return ""
}

type authFlags struct{ mode, tokenFile, tokenSHA256 string }

// digest is nil if no authentication is asked for.
func (a authFlags) digest() (*TokenDigest, error) {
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
		return (*TokenDigest)(digest), nil
	}
	data, err := os.ReadFile(a.tokenFile)
	if err != nil {
		return nil, fmt.Errorf("--ws-token-file: %w", err)
	}
	token := strings.TrimSpace(strings.TrimPrefix(string(data), "\ufeff"))
	if token == "" || strings.ContainsAny(token, "\r\n") {
		return nil, fmt.Errorf("--ws-token-file: %s must hold one token on one line", a.tokenFile)
	}
	return DigestOf(token), nil
}
