package datafile

import (
	"bytes"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"go.yaml.in/yaml/v3"

	"github.com/peerproof/peerproof/internal/text"
)

// jsonReader exists because a YAML parser refuses or alters some valid JSON:
// surrogate pairs, a raw U+2028 or U+007F, a long key.
type jsonReader struct {
	file    *File
	data    []byte
	decoder *jsontext.Decoder
	// line is that of the byte at offset.
	line, offset, values int
}

func (f *File) parseJSON(data []byte) (*yaml.Node, error) {
	// Entries reports a repeated key, with both lines.
	decoder := jsontext.NewDecoder(bytes.NewBuffer(data), jsontext.AllowDuplicateNames(true))
	return (&jsonReader{file: f, data: data, decoder: decoder, line: 1}).node()
}

func (r *jsonReader) node() (*yaml.Node, error) {
	start := len(r.data) - len(bytes.TrimLeft(r.data[r.decoder.InputOffset():], " \t\n,:"))
	r.line, r.offset = r.line+bytes.Count(r.data[r.offset:start], []byte("\n")), start
	if r.values++; r.values > MaxValues {
		return nil, r.file.errorf(r.line, "more than %d values", MaxValues)
	}
	token, err := r.decoder.ReadToken()
	if err != nil { // The syntax is known to be right.
		return nil, r.file.errorf(r.line, "this text has half of a surrogate pair, which is no character")
	}
	node := &yaml.Node{Kind: yaml.ScalarNode, Line: r.line, Value: token.String()}
	switch token.Kind() {
	case '"':
		node.Tag, node.Style = "!!str", yaml.DoubleQuotedStyle
	case 'n':
		node.Tag = "!!null"
	case '{':
		node.Kind = yaml.MappingNode
		return node, r.children(node, '}')
	case '[':
		node.Kind = yaml.SequenceNode
		return node, r.children(node, ']')
	}
	return node, nil
}

func (r *jsonReader) children(parent *yaml.Node, end jsontext.Kind) error {
	for r.decoder.PeekKind() != end {
		child, err := r.node()
		if err != nil {
			return err
		}
		parent.Content = append(parent.Content, child)
	}
	_, err := r.decoder.ReadToken()
	return err
}

var jsonNumber = text.Pattern(`^-?(0|[1-9]\d*)(\.\d+)?([eE][+-]?\d+)?$`)

// JSON returns the value as compact JSON, with keys in order and numbers digit for
// digit. It refuses what YAML parsers disagree on, such as 010 or no.
func (v Value) JSON() ([]byte, error) { return v.appendJSON(nil) }

func (v Value) appendJSON(out []byte) ([]byte, error) {
	if v.node.Kind == yaml.ScalarNode {
		return v.appendScalar(out)
	}
	if v.IsList() {
		return v.appendItems(out)
	}
	entries, err := v.Entries()
	if err != nil {
		return nil, err
	}
	out = append(out, '{')
	for i, entry := range entries {
		if i > 0 {
			out = append(out, ',')
		}
		if out, err = entry.Value.appendJSON(append(appendQuoted(out, entry.Key), ':')); err != nil {
			return nil, err
		}
	}
	return append(out, '}'), nil
}

func (v Value) appendItems(out []byte) (_ []byte, err error) {
	out = append(out, '[')
	for i, item := range v.node.Content {
		if i > 0 {
			out = append(out, ',')
		}
		if out, err = v.child(item, v.key).appendJSON(out); err != nil {
			return nil, err
		}
	}
	return append(out, ']'), nil
}

func (v Value) appendScalar(out []byte) ([]byte, error) {
	written := v.node.Value
	switch {
	case v.IsNull():
		return append(out, "null"...), nil
	case v.node.Style != 0 && v.node.Tag == "!!str":
		return appendQuoted(out, written), nil
	case v.node.Style&yaml.TaggedStyle != 0:
		return nil, v.Errorf("JSON has no place for the tag %s", v.node.Tag)
	case jsonNumber().MatchString(written):
		return append(out, written...), nil
	case v.node.Tag == "!!int" || v.node.Tag == "!!float":
		return nil, v.Errorf("%s is ambiguous; write a number as JSON does, or put quotes round text", written)
	}
	switch lower := strings.ToLower(written); {
	case lower == "true" || lower == "false":
		return append(out, lower...), nil
	case slices.Contains([]string{"yes", "no", "on", "off"}, lower):
		return nil, v.Errorf("%s is ambiguous; write true or false, or put quotes round text", written)
	default:
		return appendQuoted(out, written), nil
	}
}

func appendQuoted(out []byte, s string) []byte {
	out, _ = jsontext.AppendQuote(out, s) // The only error is invalid UTF-8, which is then replaced.
	return out
}
