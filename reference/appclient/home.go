package appclient

import (
	"bytes"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/peerproof/peerproof/internal/atomicfile"
	"github.com/peerproof/peerproof/internal/proc"
)

const loginFile = "auth.json"

var inheritedVariables = []string{"PATH", "SystemRoot", "WINDIR", "TMPDIR", "TEMP", "TMP", "LANG", "LC_ALL"}

// lookup finds a variable as a process would: the last one wins.
func lookup(env []string, name string) string {
	for _, variable := range slices.Backward(env) {
		key, value, _ := strings.Cut(variable, "=")
		if key == name || (runtime.GOOS == "windows" && strings.EqualFold(key, name)) {
			return value
		}
	}
	return ""
}

// home is the private root of one call.
type home struct {
	root string
	// userLogin is the path of the user's auth.json, if we lent the server a copy.
	userLogin string
	lent      []byte
}

func newHome(request *Request) (*home, error) {
	root, err := os.MkdirTemp(lookup(request.Env, "TMPDIR"), "peerproof-codex-")
	if err != nil {
		return nil, failf(RuntimeUnavailable, "cannot make a private folder for Codex: %v", err)
	}
	h := &home{}
	if h.root, err = filepath.Abs(root); err == nil {
		err = errors.Join(os.Mkdir(h.codexHome(), 0o700), os.Mkdir(h.workspace(), 0o700))
	}
	if err == nil && request.Auth == Subscription {
		err = h.lendLogin(request.Env)
	}
	if err != nil {
		return nil, failf(RuntimeUnavailable, "cannot prepare a private folder for Codex: %v", errors.Join(err, os.RemoveAll(root)))
	}
	return h, nil
}

func (h *home) codexHome() string { return filepath.Join(h.root, "codex") }
func (h *home) workspace() string { return filepath.Join(h.root, "workspace") }
func (h *home) login() string     { return filepath.Join(h.codexHome(), loginFile) }

func (h *home) environment(request *Request) []string {
	env := []string{"CODEX_HOME=" + h.codexHome(), "NO_COLOR=1"}
	names := inheritedVariables
	if request.Auth == Subscription {
		names = append(slices.Clone(names), "HOME")
	}
	for _, name := range names {
		if value := lookup(request.Env, name); value != "" {
			env = append(env, name+"="+value)
		}
	}
	return env
}

// lendLogin leaves it to account/read to find that the user is not logged in.
func (h *home) lendLogin(env []string) error {
	dir := lookup(env, "CODEX_HOME")
	for _, name := range []string{"HOME", "USERPROFILE"} {
		if user := lookup(env, name); dir == "" && user != "" {
			dir = filepath.Join(user, ".codex")
		}
	}
	if dir == "" {
		return nil
	}
	path := filepath.Join(dir, loginFile)
	login, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	h.userLogin, h.lent = path, login
	return os.WriteFile(h.login(), login, 0o600)
}

// tokens are the secrets of the login, as it was lent and as it is now.
func (h *home) tokens() []string {
	// Shorter strings are names and modes, which an error may well mention.
	const shortestToken = 16
	current, _ := os.ReadFile(h.login())
	var tokens []string
	for _, login := range [][]byte{h.lent, current} {
		decoder := json.NewDecoder(bytes.NewReader(login))
		for token, err := decoder.Token(); err == nil; token, err = decoder.Token() {
			if text, _ := token.(string); len(text) >= shortestToken && text != "OPENAI_API_KEY" {
				tokens = append(tokens, text)
			}
		}
	}
	return tokens
}

// close must wait until the server is gone, since it may refresh the login to the last.
func (h *home) close() error {
	var failure error
	if err := h.returnLogin(); err != nil {
		failure = failf(RuntimeCleanupFailed, "Codex refreshed the login, but it was not saved, so you may have to log in again: %v", err)
	}
	if err := proc.RemoveAll(h.root); err != nil && failure == nil {
		failure = failf(RuntimeCleanupFailed, "cannot remove Codex's private folder: %v", err)
	}
	return failure
}

func (h *home) returnLogin() error {
	if h.userLogin == "" {
		return nil
	}
	refreshed, err := os.ReadFile(h.login())
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil:
		return err
	case bytes.Equal(refreshed, h.lent):
		return nil
	case json.Valid(h.lent) && !json.Valid(refreshed):
		return nil // The server was killed in the middle of a write.
	}
	switch users, err := os.ReadFile(h.userLogin); {
	case err != nil && !errors.Is(err, fs.ErrNotExist):
		return err
	case err != nil || !bytes.Equal(users, h.lent):
		return nil // The user has logged out, or in again.
	}
	return atomicfile.Write(h.userLogin, refreshed, 0o600)
}
