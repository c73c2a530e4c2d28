package execrelay_test

import (
	"bytes"
	"testing"

	"github.com/peerproof/peerproof/spec/execrelay"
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
