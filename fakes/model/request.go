package model

import (
	"net/http"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/peerproof/peerproof/fakes/script"
)

// Request is one request for a response, as it arrived.
type Request struct {
	// Number counts from 1.
	Number int `json:"number"`
	// Header is without the values of credentials, in case a real one was sent.
	Header http.Header `json:"header"`
	Body   script.JSON `json:"body"`
}

// ToolOutput is what the client told the model about a call.
type ToolOutput struct {
	CallID string
	// Text is the output's text, with a newline between its parts.
	Text string
}

// Outputs lists the tool outputs in the input, oldest first. A request repeats those of
// the whole conversation.
func (r Request) Outputs() []ToolOutput {
	var outputs []ToolOutput
	for _, entry := range r.input() {
		if strings.HasSuffix(entry.Get("type").Str, "_call_output") {
			outputs = append(outputs, ToolOutput{CallID: entry.Get("call_id").Str, Text: textOf(entry.Get("output"))})
		}
	}
	return outputs
}

// Output is the text of the last tool output since the user's last message, if there is one.
func (r Request) Output() (string, bool) {
	for _, entry := range slices.Backward(r.input()) {
		if strings.HasSuffix(entry.Get("type").Str, "_call_output") {
			return textOf(entry.Get("output")), true
		}
		if entry.Get("role").Str == "user" {
			break
		}
	}
	return "", false
}

// Prompt is the text of the user's message, if the input ends with one.
func (r Request) Prompt() (string, bool) {
	if input := gjson.Get(string(r.Body), "input"); input.Type == gjson.String {
		return input.Str, true
	}
	if input := r.input(); len(input) > 0 && input[len(input)-1].Get("role").Str == "user" {
		return textOf(input[len(input)-1].Get("content")), true
	}
	return "", false
}

func (r Request) input() []gjson.Result { return gjson.Get(string(r.Body), "input").Array() }

// textOf reads content that is a string or a list of parts.
func textOf(content gjson.Result) string {
	if !content.IsArray() {
		return content.String()
	}
	var parts []string
	for _, part := range content.Get("#.text").Array() {
		parts = append(parts, part.Str)
	}
	return strings.Join(parts, "\n")
}

func withoutCredentials(header http.Header) http.Header {
	header = header.Clone()
	for _, name := range []string{"Authorization", "Proxy-Authorization", "Cookie", "Api-Key", "X-Api-Key"} {
		if header.Get(name) != "" {
			header.Set(name, "[withheld]")
		}
	}
	return header
}
