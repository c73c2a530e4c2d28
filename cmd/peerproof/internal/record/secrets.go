package record

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/peerproof/peerproof/internal/credential"

	"github.com/peerproof/peerproof/internal/text"
)

// How long a value must be to count as a secret. Shorter ones are mostly words, and hiding
// a word everywhere would change the replay.
const (
	shortestUnderVagueName = 16
	shortestInText         = 8
	shortestWithNoDigit    = 20
)

// keyShapes are the forms of OpenAI, GitHub, GitLab, Slack, npm, Google and AWS keys, of a
// JSON web token and of a private key.
var keyShapes = text.Pattern(`\bsk-[\w*-]{12,}|\bgh[pousr]_\w{20,}|\bgithub_pat_\w{20,}|\bglpat-[\w-]{20,}|\bxox[abprs]-[\w-]{10,}|` +
	`\bnpm_[A-Za-z0-9]{36}|\bAIza[\w-]{35}|\bA[KS]IA[A-Z0-9]{16}\b|\beyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*|` +
	`-----BEGIN [A-Z ]*PRIVATE KEY-----[^-]*(-----END [A-Z ]*PRIVATE KEY-----)?`)

// secrets are the values that must not be written.
type secrets map[string]bool

func isSecret(name, value string) bool {
	return !credential.IsSetting(value) && (credential.IsClearName(name) || (len(value) >= shortestUnderVagueName && credential.IsName(name)))
}

func (s secrets) addNamed(name, value string) {
	if value = strings.TrimSpace(value); isSecret(name, value) {
		s[value] = true
	}
	s.addInside(value)
}

func (s secrets) addInside(text string) {
	if len(text) < shortestInText {
		return
	}
	for _, value := range credential.Inside(text) {
		if len(value) >= shortestWithNoDigit || (len(value) >= shortestInText && strings.ContainsAny(value, "0123456789")) {
			s[value] = !credential.IsSetting(value)
		}
	}
	for _, value := range keyShapes().FindAllString(text, -1) {
		s[value] = true
	}
}

// addJSON takes the items of a list, and the members of a table of headers, to have its name.
func (s secrets) addJSON(name string, value gjson.Result) {
	if value.Type == gjson.String {
		s.addNamed(name, value.Str)
	}
	if value.Type != gjson.JSON {
		return
	}
	for key, member := range value.ForEach {
		if s.addJSON(key.Str, member); member.Type == gjson.String && (value.IsArray() || strings.HasSuffix(strings.ToLower(name), "headers")) {
			s.addNamed(name, member.Str)
		}
	}
}

// addSurroundings reads the login anew each time, since Codex may have refreshed it.
func (s secrets) addSurroundings(options Options, codexHome string) {
	for _, secret := range options.Secrets {
		s[secret] = true
	}
	for _, variable := range options.Env {
		name, value, _ := strings.Cut(variable, "=")
		s.addNamed(name, value)
	}
	s.addInside(strings.Join(options.Command, " "))
	if codexHome == "" {
		return
	}
	login, _ := os.ReadFile(filepath.Join(codexHome, "auth.json")) // There may be none.
	s.addJSON("", gjson.ParseBytes(login))
	config, _ := os.ReadFile(filepath.Join(codexHome, "config.toml"))
	s.addInside(string(config))
}
