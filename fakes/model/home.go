package model

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"

	"github.com/peerproof/peerproof/internal/atomicfile"
)

const (
	// Name is the model that [Model.WriteHome] selects. Codex does not know it, and so
	// offers it plain function tools.
	Name = "mock-model"

	backendPath = "/backend-api/"
	configMark  = "# Written by Peerproof: Codex talks to a fake model and to nothing else.\n"
)

// config is a config.toml that sends every request of Codex to the fake. Its provider
// needs no key and never retries. The built-in provider "openai" also leads to the fake.
func (m *Model) config() string {
	return fmt.Sprintf(configMark+`model = %[1]q
model_provider = "mock"
openai_base_url = %[2]q
chatgpt_base_url = %[3]q
cli_auth_credentials_store = "file"
check_for_update_on_startup = false
suppress_unstable_features_warning = true
web_search = "disabled"
project_doc_max_bytes = 0
analytics = { enabled = false }
feedback = { enabled = false }
features = { plugins = false, apps = false, shell_snapshot = false, code_mode = true }

[model_providers.mock]
name = "mock"
base_url = %[2]q
wire_api = "responses"
request_max_retries = 0
stream_max_retries = 0
`, Name, m.URL(), m.server.URL()+backendPath)
}

// Flags are arguments for `codex app-server` that lead its built-in provider to the fake.
// They serve a client that makes its own home and logs in, with any key.
func (m *Model) Flags() []string {
	return []string{"-c", fmt.Sprintf("openai_base_url=%q", m.URL()), "-c", fmt.Sprintf("chatgpt_base_url=%q", m.server.URL()+backendPath)}
}

// WriteHome makes dir a Codex home that sends every request to the fake, and returns the
// variables to add to Codex's environment. It replaces no configuration but its own.
func (m *Model) WriteHome(dir string) (env []string, err error) {
	if dir, err = filepath.Abs(dir); err != nil {
		return nil, err
	}
	// Codex puts no sandbox helper in a home that is below its TMPDIR.
	config, temporary := filepath.Join(dir, "config.toml"), filepath.Join(dir, "tmpdir")
	switch old, err := os.ReadFile(config); {
	case err == nil && !bytes.HasPrefix(old, []byte(configMark)):
		return nil, fmt.Errorf("%s was not written by Peerproof, and is left alone; name a folder that is new or empty", config)
	case err != nil && !os.IsNotExist(err):
		return nil, err
	case err != nil && exists(filepath.Join(dir, "auth.json")):
		return nil, fmt.Errorf("%s holds a login, and is left alone; name a folder that is new or empty", dir)
	}
	if err := os.MkdirAll(temporary, 0o700); err != nil {
		return nil, err
	}
	return []string{"CODEX_HOME=" + dir, "TMPDIR=" + temporary}, atomicfile.Write(config, []byte(m.config()), 0o600)
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
