package execrelay_test

import (
	"bytes"
	"encoding/binary"
	"slices"
	"testing"

	"github.com/peerproof/peerproof/internal/execrelay"
)

func FuzzDecodeFrame(f *testing.F) {
	for _, kind := range []execrelay.Kind{execrelay.Data, execrelay.Reset, execrelay.Handshake} {
		f.Add(execrelay.Frame{Stream: "s", Kind: kind, Seq: 1, Payload: []byte("payload")}.Encode())
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		frame, err := execrelay.DecodeFrame(data)
		if err != nil || frame.Kind == 0 {
			return
		}
		again, err := execrelay.DecodeFrame(frame.Encode())
		if err != nil || again.Stream != frame.Stream || again.Kind != frame.Kind || again.Seq != frame.Seq || !bytes.Equal(again.Payload, frame.Payload) {
			t.Fatalf("%+v reads back as %+v, %v", frame, again, err)
		}
	})
}

// Keys are fresh in every run, so the input is a change to a proper message: it is cut
// or lengthened, and some of its bits are flipped.
func FuzzHandshake(f *testing.F) {
	for _, inReply := range []bool{false, true} {
		f.Add(inReply, int16(0), uint16(0), []byte{0})
		for _, growth := range []int16{-4000, -9, -1, 1} {
			f.Add(inReply, growth, uint16(0), []byte{})
		}
		// The shortest field has 16 bytes, so this reaches each of them.
		for at := uint16(15); at < 3600; at += 16 {
			f.Add(inReply, int16(0), at, []byte{0x80})
		}
	}
	f.Fuzz(func(t *testing.T, inReply bool, growth int16, at uint16, flips []byte) {
		var changed bool
		hello, reply := func(proper []byte) []byte {
			message := make([]byte, max(0, len(proper)+int(growth)))
			copy(message, proper)
			for i := 0; i < len(flips) && int(at)+i < len(message); i++ {
				message[int(at)+i] ^= flips[i]
			}
			changed = !bytes.Equal(message, proper)
			return message
		}, bytes.Clone
		if inReply {
			hello, reply = reply, hello
		}
		if _, _, err := shake(binding, hello, reply); (err != nil) != changed {
			t.Fatalf("changed is %v, and the error is %v", changed, err)
		}
	})
}

// A relay may drop, repeat, reorder and alter records. Each byte of the plan delivers
// one, and with its top bit set alters it.
func FuzzRecords(f *testing.F) {
	f.Add([]byte("one\n\nthree"), uint8(2), []byte{2, 1, 1, 0, 3, 4, 5})
	f.Add([]byte("one\ntwo"), uint8(9), []byte{0x81, 1, 0})
	f.Fuzz(func(t *testing.T, text []byte, size uint8, plan []byte) {
		client, server := connected(t)
		sent, got := bytes.Split(text, []byte("\n")), [][]byte{}
		var frames []execrelay.Frame
		// ends holds how many records it takes to complete each message.
		var ends []int
		for _, message := range sent {
			frames = append(frames, client.Seal(append([][]byte{nil}, slices.Collect(slices.Chunk(message, int(size)+1))...)...)...)
			ends = append(ends, len(frames))
		}
		altered, due := map[int]bool{}, 0
		for _, step := range plan {
			seq := int(step&0x7f) % len(frames)
			frame := frames[seq]
			if step&0x80 != 0 {
				frame.Payload = bytes.Clone(frame.Payload)
				frame.Payload[int(size)%len(frame.Payload)] ^= 1
			}
			if _, repeated := altered[seq]; !repeated {
				altered[seq] = step&0x80 != 0
			}
			mustFail := seq > due+64
			for isAltered, came := altered[due]; came; isAltered, came = altered[due] {
				mustFail, due = mustFail || isAltered, due+1
			}
			messages, err := server.Open(frame)
			if (err != nil) != mustFail {
				t.Fatalf("record %d gave the error %v", seq, err)
			}
			if err != nil {
				return
			}
			complete, _ := slices.BinarySearch(ends, due+1)
			if got = append(got, messages...); !slices.EqualFunc(got, sent[:complete], bytes.Equal) {
				t.Fatalf("after %d records: got %q, want %q", due, got, sent[:complete])
			}
		}
	})
}

// A peer that has the keys chooses the plaintext, lengths included.
func FuzzReassembly(f *testing.F) {
	f.Add([]byte("\x00\x00\x00\x02{}\x00\x00\x00\x00\x00\x00\x00\x09half"), uint8(2))
	f.Add([]byte("\x04\x00\x00\x01"), uint8(0))
	f.Fuzz(func(t *testing.T, plain []byte, size uint8) {
		client, server := connected(t)
		var got []byte
		for record := range slices.Chunk(plain, int(size)+1) {
			messages, err := server.Open(client.SealRecord(record))
			for _, message := range messages {
				got = append(binary.BigEndian.AppendUint32(got, uint32(len(message))), message...)
			}
			if err != nil {
				break
			}
		}
		// What is left over starts with half a length, or with one that is not all there.
		rest, isStart := bytes.CutPrefix(plain, got)
		if !isStart || (len(rest) >= 4 && int64(binary.BigEndian.Uint32(rest)) <= int64(len(rest)-4)) {
			t.Fatalf("the messages encode as %q", got)
		}
	})
}
