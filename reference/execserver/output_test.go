package execserver

import (
	"bytes"
	"math/rand/v2"
	"testing"

	"pgregory.net/rapid"

	"github.com/peerproof/peerproof/spec/execwire"
	"github.com/peerproof/peerproof/spec/jsonrpc"
)

func TestPagingReturnsTheNewestOutputExactlyOnce(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var written, notified, paged []byte
		out := newOutput(`an "id"`, func(raw []byte) {
			var chunk execwire.Output
			message, err := jsonrpc.Parse(raw)
			if err != nil || jsonrpc.Decode(message.Params, &chunk) != nil || chunk.ProcessID != `an "id"` {
				t.Fatalf("%.200s: %v", raw, err)
			}
			notified = append(notified, chunk.Data...)
		})
		sizes := rapid.OneOf(rapid.IntRange(0, 100), rapid.SampledFrom([]int{8192, 8193, 300_000}))
		noise := rand.NewChaCha8([32]byte{})
		for _, size := range rapid.SliceOfN(sizes, 0, 8).Draw(t, "writes") {
			data := make([]byte, size)
			_, _ = noise.Read(data)
			written = append(written, data...)
			out.write(execwire.Stdout, data)
		}
		maxBytes := rapid.Uint64Range(0, 100_000).Draw(t, "maxBytes")
		for page := out.read(0, &maxBytes); len(page.Chunks) > 0; page = out.read(page.NextSeq-1, &maxBytes) {
			for _, chunk := range page.Chunks {
				paged = append(paged, chunk.Data...)
			}
		}

		least := min(len(written), maxRetainedBytes-maxChunkBytes)
		if !bytes.Equal(notified, written) || !bytes.HasSuffix(written, paged) || len(paged) < least || len(paged) > maxRetainedBytes {
			t.Fatalf("%d bytes written, %d notified, %d paged", len(written), len(notified), len(paged))
		}
	})
}

func TestRetentionCountsChunksToo(t *testing.T) {
	out := newOutput("p", func([]byte) {})
	for range maxRetainedChunks + 1 {
		out.write(execwire.Stdout, []byte("x"))
	}
	if chunks := out.read(0, nil).Chunks; len(chunks) != maxRetainedChunks || chunks[0].Seq != 2 {
		t.Errorf("%d chunks from seq %d", len(chunks), chunks[0].Seq)
	}
}
