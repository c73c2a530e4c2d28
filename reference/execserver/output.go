package execserver

import (
	"bytes"
	"cmp"
	"context"
	"maps"
	"slices"
	"strconv"
	"sync"

	"github.com/segmentio/asm/base64"

	"github.com/peerproof/peerproof/internal/event"
	"github.com/peerproof/peerproof/reference/execserver/internal/sandbox"
	"github.com/peerproof/peerproof/spec/execwire"
)

// The sizes that Codex uses.
const (
	maxChunkBytes     = 8192
	maxRetainedBytes  = 1 << 20
	maxRetainedChunks = 50000
)

// output numbers what a process does, notifies it and retains the newest part.
type output struct {
	processID string
	// prefix is the start of every process/output notification.
	prefix []byte
	notify func([]byte)
	// notifying keeps notifications in order. It is held while the client is slow;
	// mu is not, so reads go on.
	notifying sync.Mutex

	mu       event.Monitor
	lastSeq  uint64
	chunks   []execwire.Chunk
	bytes    int
	exitSeq  uint64
	exitCode *int
	closed   bool
	denied   bool
}

func newOutput(processID string, notify func([]byte)) *output {
	prefix := slices.Concat([]byte(`{"method":"`+execwire.NotifyOutput+`","params":{"processId":`), encode(processID))
	return &output{processID: processID, prefix: prefix, notify: notify}
}

// emit gives the next number to change, and then notifies what message makes of it.
func (o *output) emit(change func(seq uint64), message func(seq uint64) []byte) {
	o.notifying.Lock()
	defer o.notifying.Unlock()
	var seq uint64
	o.mu.Update(func() {
		o.lastSeq++
		seq = o.lastSeq
		change(seq)
	})
	o.notify(message(seq))
}

func (o *output) write(stream execwire.Stream, data []byte) {
	for piece := range slices.Chunk(data, maxChunkBytes) {
		o.emit(
			func(seq uint64) { o.retain(execwire.Chunk{Seq: seq, Stream: stream, Data: bytes.Clone(piece)}) },
			func(seq uint64) []byte { return o.encodeChunk(seq, stream, piece) })
	}
}

// encodeChunk is written out, with a vectorised base64, because nearly all of the
// server's bytes pass here.
func (o *output) encodeChunk(seq uint64, stream execwire.Stream, data []byte) []byte {
	const fixedText = 64
	encodedBytes := base64.StdEncoding.EncodedLen(len(data))
	message := make([]byte, 0, len(o.prefix)+fixedText+encodedBytes)
	message = strconv.AppendUint(append(append(message, o.prefix...), `,"seq":`...), seq, 10)
	message = append(append(append(message, `,"stream":"`...), stream...), `","chunk":"`...)
	start := len(message)
	message = slices.Grow(message, encodedBytes)[:start+encodedBytes]
	base64.StdEncoding.Encode(message[start:], data)
	return append(message, `"}}`...)
}

func (o *output) retain(chunk execwire.Chunk) {
	o.chunks, o.bytes = append(o.chunks, chunk), o.bytes+len(chunk.Data)
	for o.bytes > maxRetainedBytes || len(o.chunks) > maxRetainedChunks {
		o.bytes -= len(o.chunks[0].Data)
		o.chunks[0] = execwire.Chunk{}
		o.chunks = o.chunks[1:]
	}
}

// inferDenial guesses from the retained output whether a sandbox caused a failure.
// It is for the goroutine that then calls exit.
func (o *output) inferDenial(code int) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	// A word may be split between chunks, with another stream's in between.
	streams := map[execwire.Stream][]byte{}
	for _, chunk := range o.chunks {
		streams[chunk.Stream] = append(streams[chunk.Stream], chunk.Data...)
	}
	o.denied = sandbox.LooksDenied(code, slices.Collect(maps.Values(streams))...)
	return o.denied
}

func (o *output) exit(code int) {
	o.emit(func(seq uint64) { o.exitSeq, o.exitCode = seq, &code }, func(seq uint64) []byte {
		return notification(execwire.NotifyExited, execwire.Exited{ProcessID: o.processID, Seq: seq, ExitCode: code, SandboxDenied: new(o.denied)})
	})
}

func (o *output) close() {
	o.emit(func(uint64) { o.closed = true }, func(seq uint64) []byte {
		return notification(execwire.NotifyClosed, execwire.Closed{ProcessID: o.processID, Seq: seq})
	})
}

// await waits until there is something to report after a seq. It calls block first.
func (o *output) await(ctx context.Context, afterSeq uint64, block func()) {
	hasNews := func() bool {
		return o.closed || o.exitSeq > afterSeq || (len(o.chunks) > 0 && o.chunks[len(o.chunks)-1].Seq > afterSeq)
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	if !hasNews() {
		block()
		_ = o.mu.Await(ctx, hasNews) // Running out of time is an ordinary result.
	}
}

func (o *output) read(afterSeq uint64, maxBytes *uint64) execwire.ReadResult {
	o.mu.Lock()
	defer o.mu.Unlock()
	first, found := slices.BinarySearchFunc(o.chunks, afterSeq, func(c execwire.Chunk, seq uint64) int { return cmp.Compare(c.Seq, seq) })
	if found {
		first++
	}
	result := execwire.ReadResult{
		NextSeq: o.lastSeq + 1, Exited: o.exitCode != nil, ExitCode: o.exitCode, Closed: o.closed, SandboxDenied: new(o.denied),
	}
	var total uint64
	for _, chunk := range o.chunks[first:] {
		if total += uint64(len(chunk.Data)); maxBytes != nil && total > *maxBytes && len(result.Chunks) > 0 {
			break
		}
		if result.Chunks = append(result.Chunks, chunk); maxBytes != nil {
			result.NextSeq = chunk.Seq + 1
		}
	}
	return result
}

func readProcess(r *request, params execwire.ReadParams) (execwire.ReadResult, error) {
	p := r.session.process(params.ProcessID)
	if p == nil {
		return execwire.ReadResult{}, invalidRequest("unknown process id %s", params.ProcessID)
	}
	if params.WaitMs > 0 {
		ctx, cancel := context.WithTimeout(r.ctx, milliseconds(params.WaitMs))
		defer cancel()
		p.output.await(ctx, params.AfterSeq, r.block)
	}
	result := p.output.read(params.AfterSeq, params.MaxBytes)
	if r.hasMoved() {
		return execwire.ReadResult{}, invalidRequest("session has been resumed by another connection")
	}
	return result, r.ctx.Err()
}
