// Package framed is the JSON form of the code-mode protocol, which Codex spoke
// before 0.177. A frame is a 4-byte little-endian length and one JSON object.
package framed

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	jsonv2 "github.com/go-json-experiment/json"

	"github.com/peerproof/peerproof/spec/codewire"
)

const headerBytes = 4

// Read returns the body of the next frame. The error is [io.EOF] only if the stream
// ends between frames.
func Read(stream io.Reader) ([]byte, error) {
	var header [headerBytes]byte
	if _, err := io.ReadFull(stream, header[:]); err != nil {
		return nil, err
	}
	length := int64(binary.LittleEndian.Uint32(header[:]))
	if length > codewire.MaxMessageBytes {
		return nil, fmt.Errorf("the bytes %q announce a frame of %d bytes, and the limit is %d", header[:], length, codewire.MaxMessageBytes)
	}
	// The buffer grows as bytes arrive, so a false length costs nothing.
	var body bytes.Buffer
	if _, err := io.CopyN(&body, stream, length); errors.Is(err, io.EOF) {
		return nil, fmt.Errorf("the stream ended %d bytes into a frame of %d: %w", body.Len(), length, io.ErrUnexpectedEOF)
	} else if err != nil {
		return nil, err
	}
	return body.Bytes(), nil
}

// Frame puts the length in front of a body.
func Frame(body []byte) []byte {
	return append(binary.LittleEndian.AppendUint32(make([]byte, 0, headerBytes+len(body)), uint32(len(body))), body...)
}

// Encode returns the body of a frame, or an error if it would be too long.
func Encode(message Message) ([]byte, error) {
	body, err := jsonv2.Marshal(message)
	if err == nil && len(body) > codewire.MaxMessageBytes {
		return nil, fmt.Errorf("the %s message has %d bytes, and the limit is %d", message.Type, len(body), codewire.MaxMessageBytes)
	}
	return body, err
}

// Decode reads the body of a frame. Names are case-sensitive, and unknown fields are ignored.
func Decode(body []byte) (message Message, err error) {
	if err := jsonv2.Unmarshal(body, &message); err != nil {
		return Message{}, fmt.Errorf("the frame is not a valid message: %w", err)
	}
	if message.Type == "" {
		return Message{}, errors.New("the frame has no type")
	}
	return message, nil
}
