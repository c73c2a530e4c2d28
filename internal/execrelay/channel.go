package execrelay

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
)

const (
	// MaxRecordBytes is the most plaintext that one frame carries.
	MaxRecordBytes = 61440
	// maxMessageBytes is the limit of a JSON-RPC message.
	maxMessageBytes = 64 << 20
	// maxEarlyRecords is how far a relay may reorder frames.
	maxEarlyRecords = 64
	lengthBytes     = 4
)

// Channel encrypts one stream. One goroutine may send while another receives.
type Channel struct {
	stream             string
	sending, receiving cipherState
	// early holds records whose turn has not come, and partial an unfinished message.
	early   map[uint64][]byte
	partial []byte
}

// Seal makes the frames for one message. Each of parts starts a new record, and one
// that is too long for a record is split.
func (c *Channel) Seal(parts ...[]byte) (frames []Frame) {
	length := 0
	for _, part := range parts {
		length += len(part)
	}
	prefix := binary.BigEndian.AppendUint32(nil, uint32(length))
	for _, part := range parts {
		for record := range slices.Chunk(slices.Concat(prefix, part), MaxRecordBytes) {
			frames = append(frames, c.SealRecord(record))
		}
		prefix = nil
	}
	return frames
}

// SealRecord makes the next frame, of any plaintext.
func (c *Channel) SealRecord(plain []byte) Frame {
	seq := c.sending.counter
	return Frame{Stream: c.stream, Kind: Data, Seq: seq, Payload: c.sending.seal(plain, nil)}
}

// Open takes in a data frame, and returns the messages that it completes. A repeated
// frame is ignored. After an error the channel is of no more use.
func (c *Channel) Open(frame Frame) (messages [][]byte, _ error) {
	switch next := c.receiving.counter; {
	case frame.Seq < next || c.early[frame.Seq] != nil:
		return nil, nil
	case frame.Seq-next > maxEarlyRecords:
		return nil, fmt.Errorf("record %d came while record %d was due", frame.Seq, next)
	case len(frame.Payload) < tagBytes:
		return nil, errors.New("a record is too short to be encrypted")
	case c.early == nil:
		c.early = map[uint64][]byte{}
	}
	c.early[frame.Seq] = frame.Payload
	for seq := c.receiving.counter; c.early[seq] != nil; seq++ {
		plain, err := c.receiving.open(c.early[seq], nil)
		if err != nil {
			return nil, fmt.Errorf("record %d does not decrypt", seq)
		}
		delete(c.early, seq)
		c.partial = append(c.partial, plain...)
	}
	for len(c.partial) >= lengthBytes {
		length := binary.BigEndian.Uint32(c.partial)
		if length > maxMessageBytes {
			return messages, fmt.Errorf("a message has more than %d MiB", maxMessageBytes>>20)
		}
		end := lengthBytes + int(length)
		if len(c.partial) < end {
			break
		}
		messages, c.partial = append(messages, c.partial[lengthBytes:end:end]), c.partial[end:]
	}
	return messages, nil
}
