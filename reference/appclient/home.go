package appclient

import (
	"bytes"
	"cmp"
	"crypto/rand"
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

// home is the private root of one call. Its exported fields travel to the janitor.
type home struct {
	Root string
	// UserLogin is the path of the user's auth.json, if we lend the server a copy.
	UserLogin string
	Lent      []byte

	// lease keeps the janitor waiting for as long as any process holds it open.
	lease *os.File
	// close must wait until the server is gone, since it may refresh the login to the last.
	close func() error
}

func newHome(request *Request) (*home, error) {
	root, err := filepath.Abs(filepath.Join(cmp.Or(lookup(request.Env, "TMPDIR"), os.TempDir()), "peerproof-codex-"+rand.Text()))
	h := &home{Root: root}
	h.close = h.clear
	if err == nil && request.Auth == Subscription {
		err = h.readLogin(request.Env)
	}
	if err == nil {
		if err = h.create(); err != nil {
			err = errors.Join(err, h.close())
		}
	}
	if err != nil {
		return nil, failf(RuntimeUnavailable, "cannot make a private folder for Codex: %v", err)
	}
	return h, nil
}

func (h *home) create() error {
	if err := h.hireJanitor(); err != nil {
		return err
	}
	for _, dir := range []string{h.Root, h.codexHome(), h.workspace()} {
		if err := os.Mkdir(dir, 0o700); err != nil {
			return err
		}
	}
	if h.UserLogin == "" {
		return nil
	}
	return os.WriteFile(h.login(), h.Lent, 0o600)
}

func (h *home) codexHome() string { return filepath.Join(h.Root, "codex") }
func (h *home) workspace() string { return filepath.Join(h.Root, "workspace") }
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

// readLogin leaves it to account/read to find that the user is not logged in.
func (h *home) readLogin(env []string) error {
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
	h.UserLogin, h.Lent = path, login
	return nil
}

// tokens are the secrets of the login, as it was lent and as it is now.
func (h *home) tokens() []string {
	// Shorter strings are names and modes, which an error may well mention.
	const shortestToken = 16
	current, _ := os.ReadFile(h.login())
	var tokens []string
	for _, login := range [][]byte{h.Lent, current} {
		decoder := json.NewDecoder(bytes.NewReader(login))
		for token, err := decoder.Token(); err == nil; token, err = decoder.Token() {
			if text, _ := token.(string); len(text) >= shortestToken && text != "OPENAI_API_KEY" {
				tokens = append(tokens, text)
			}
		}
	}
	return tokens
}

// clear saves a refreshed login and removes the folder.
func (h *home) clear() error {
	var failure error
	if err := h.returnLogin(); err != nil {
		failure = failf(RuntimeCleanupFailed, "Codex refreshed the login, but it was not saved, so you may have to log in again: %v", err)
	}
	if err := proc.RemoveAll(h.Root); err != nil && failure == nil {
		failure = failf(RuntimeCleanupFailed, "cannot remove Codex's private folder: %v", err)
	}
	return failure
}

func (h *home) returnLogin() error {
	if h.UserLogin == "" {
		return nil
	}
	refreshed, err := os.ReadFile(h.login())
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil:
		return err
	case bytes.Equal(refreshed, h.Lent):
		return nil
	case json.Valid(h.Lent) && !json.Valid(refreshed):
		return nil // The server was killed in the middle of a write.
	}
	switch users, err := os.ReadFile(h.UserLogin); {
	case err != nil && !errors.Is(err, fs.ErrNotExist):
		return err
	case err != nil || !bytes.Equal(users, h.Lent):
		return nil // The user has logged out, or in again.
	}
	return atomicfile.Write(h.UserLogin, refreshed, 0o600)
}
