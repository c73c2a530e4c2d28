package execrelay

import (
	"errors"
	"fmt"

	"google.golang.org/protobuf/encoding/protowire"
)

// MaxFrameBytes bounds one WebSocket message of the relay.
const MaxFrameBytes = 256 << 10

const frameVersion = 1

// Kind says what a frame holds. Its value is that field's number.
type Kind int

// The kinds. A frame of any other, such as a heartbeat, decodes with kind 0.
const (
	Data      Kind = 5
	Reset     Kind = 8
	Handshake Kind = 10
)

// ProtocolError is the reason of the reset that follows a bad handshake or record.
const ProtocolError = "noise_relay_protocol_error"

// Frame is one binary WebSocket message, for one of the streams that share the socket.
type Frame struct {
	Stream string
	Kind   Kind
	// Seq counts a stream's data frames from 0, in each direction.
	Seq uint64
	// Payload is a handshake message, a record, or the reason of a reset.
	Payload []byte
}

func appendVarint(data []byte, field protowire.Number, value uint64) []byte {
	return protowire.AppendVarint(protowire.AppendTag(data, field, protowire.VarintType), value)
}

func appendBytes(data []byte, field protowire.Number, value []byte) []byte {
	return protowire.AppendBytes(protowire.AppendTag(data, field, protowire.BytesType), value)
}

// Encode writes the frame as protobuf.
func (f Frame) Encode() []byte {
	var body []byte
	if f.Kind == Data {
		// The record is the only one of its segments.
		body = appendBytes(appendVarint(appendVarint(nil, 1, f.Seq), 3, 1), 4, f.Payload)
	} else {
		body = appendBytes(nil, 1, f.Payload)
	}
	return appendBytes(appendBytes(appendVarint(nil, 1, frameVersion), 2, []byte(f.Stream)), protowire.Number(f.Kind), body)
}

// fields is the last value of each field of a protobuf message.
type fields struct {
	numbers map[protowire.Number]uint64
	bytes   map[protowire.Number][]byte
}

func parseFields(data []byte) (fields, error) {
	parsed := fields{map[protowire.Number]uint64{}, map[protowire.Number][]byte{}}
	for len(data) > 0 {
		number, kind, length := protowire.ConsumeField(data)
		if length < 0 {
			return parsed, fmt.Errorf("a relay frame is not protobuf: %w", protowire.ParseError(length))
		}
		_, _, tag := protowire.ConsumeTag(data)
		switch kind {
		case protowire.VarintType:
			parsed.numbers[number], _ = protowire.ConsumeVarint(data[tag:])
		case protowire.BytesType:
			parsed.bytes[number], _ = protowire.ConsumeBytes(data[tag:])
		}
		data = data[length:]
	}
	return parsed, nil
}

// DecodeFrame reads a frame. Its payload shares the data.
func DecodeFrame(data []byte) (Frame, error) {
	outer, err := parseFields(data)
	frame := Frame{Stream: string(outer.bytes[2])}
	switch {
	case err != nil:
		return Frame{}, err
	case outer.numbers[1] != frameVersion:
		return Frame{}, fmt.Errorf("a relay frame has version %d, not %d", outer.numbers[1], frameVersion)
	case frame.Stream == "":
		return Frame{}, errors.New("a relay frame names no stream")
	}
	for _, kind := range []Kind{Data, Reset, Handshake} {
		body, present := outer.bytes[protowire.Number(kind)]
		if !present {
			continue
		}
		inner, err := parseFields(body)
		if frame.Kind, frame.Payload = kind, inner.bytes[1]; kind == Data {
			frame.Seq, frame.Payload = inner.numbers[1], inner.bytes[4]
			if inner.numbers[2] != 0 || inner.numbers[3] != 1 {
				err = errors.New("a relay frame's record is in several segments")
			}
		}
		return frame, err
	}
	return frame, nil
}
