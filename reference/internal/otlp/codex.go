package otlp

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/peerproof/peerproof/internal/text"
)

// settings is a TOML table. Codex's has keys that we do not know, and its
// overrides merge at any depth, so it stays a tree until the exporters are read.
type settings map[string]any

func readCodexSettings(getenv func(string) string, overrides []string) (settings, error) {
	all := settings{}
	home := getenv("CODEX_HOME")
	if home == "" && getenv("HOME") != "" {
		home = filepath.Join(getenv("HOME"), ".codex")
	}
	if home != "" {
		if err := all.readFile(filepath.Join(home, "config.toml")); err != nil {
			return nil, err
		}
	}
	for _, override := range overrides {
		key, written, found := strings.Cut(override, "=")
		if !found || strings.TrimSpace(key) == "" {
			return nil, fmt.Errorf("-c %q: expected key=value", override)
		}
		// As in Codex, a value that is not TOML is a string.
		var parsed struct{ Value any }
		if toml.Unmarshal([]byte("Value="+written), &parsed) != nil {
			parsed.Value = strings.TrimSpace(written)
		}
		all.set(strings.Split(strings.TrimSpace(key), "."), parsed.Value)
	}
	return all, nil
}

func (s settings) readFile(path string) error {
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	err = toml.Unmarshal(bytes.TrimPrefix(data, []byte("\ufeff")), &s)
	if syntax, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ := syntax.Position()
		return fmt.Errorf("%s:%d: %w", path, line, err)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}

func (s settings) set(path []string, value any) {
	if len(path) == 1 {
		s[path[0]] = value
		return
	}
	table, isTable := s[path[0]].(map[string]any)
	if !isTable {
		table = settings{}
		s[path[0]] = table
	}
	settings(table).set(path[1:], value)
}

func (s settings) get(path ...string) any {
	if len(path) == 1 {
		return s[path[0]]
	}
	return s.table(path[0]).get(path[1:]...)
}

// table is nil for anything that is not a table.
func (s settings) table(path ...string) settings {
	table, _ := s.get(path...).(map[string]any)
	return table
}

func (s settings) text(path ...string) (string, error) {
	value, isText := s.get(path...).(string)
	if !isText && s.get(path...) != nil {
		return "", fmt.Errorf("%s must be a string", strings.Join(path, "."))
	}
	return value, nil
}

func (s settings) exporter(key string) (_ Exporter, mentioned bool, _ error) {
	if value := s.get("otel", key); value == nil || value == "none" {
		return Exporter{}, value != nil, nil
	}
	kinds := s.table("otel", key)
	kind := "otlp-http"
	if kinds.table(kind) == nil {
		kind = "otlp-grpc"
	}
	if len(kinds) != 1 || kinds.table(kind) == nil {
		return Exporter{}, true, errors.New(`expected "none", { otlp-http = {...} } or { otlp-grpc = {...} }`)
	}
	exporter, err := kinds.table(kind).exporterOf(kind)
	return exporter, true, err
}

func (s settings) exporterOf(kind string) (Exporter, error) {
	endpoint, err := s.text("endpoint")
	exporter := Exporter{Protocol: GRPC, Endpoint: endpoint, Headers: map[string]string{}}
	// Ignoring a tls table would send data with other certificates than were asked for.
	for _, key := range slices.Sorted(maps.Keys(s)) {
		err = cmp.Or(err, text.CheckName("key", key, []string{"endpoint", "protocol", "headers"}))
	}
	for name := range s.table("headers") {
		value, headerErr := s.text("headers", name)
		exporter.Headers[name], err = value, cmp.Or(err, headerErr)
	}
	if kind == "otlp-http" {
		protocol, _ := s.get("protocol").(string)
		exporter.Protocol = map[string]Protocol{"json": JSON, "binary": Protobuf}[protocol]
		err = cmp.Or(err, text.CheckName("protocol", protocol, []string{"json", "binary"}))
	}
	return exporter, err
}
