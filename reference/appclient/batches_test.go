package appclient

import (
	"errors"
	"io"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	_ "github.com/peerproof/peerproof/internal/seeded"
	"github.com/peerproof/peerproof/spec/jsonrpc"
)

// readBatches makes one read of each chunk.
func readBatches(limit int, chunks ...string) (batches [][]string, err error) {
	var readers []io.Reader
	for _, chunk := range chunks {
		readers = append(readers, strings.NewReader(chunk))
	}
	for reader := newBatchReader(io.MultiReader(readers...), limit); err == nil; {
		var lines [][]byte
		lines, err = reader.read()
		var batch []string
		for _, line := range lines {
			batch = append(batch, string(line))
		}
		batches = append(batches, batch)
	}
	return batches, err
}

func TestLinesSurviveAnySplit(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		want := rapid.SliceOf(rapid.StringMatching(`\{[a-zé\x{2028}]{0,8}\}`)).Draw(t, "lines")
		var stream string
		for _, line := range want {
			stream += line + rapid.SampledFrom([]string{"\n", "\r\n", "\n \n"}).Draw(t, "end")
		}
		var chunks []string
		for stream != "" {
			n := rapid.IntRange(1, len(stream)).Draw(t, "cut")
			chunks, stream = append(chunks, stream[:n]), stream[n:]
		}
		batches, err := readBatches(100, chunks...)
		if got := slices.Concat(batches...); !slices.Equal(got, want) || !errors.Is(err, io.EOF) {
			t.Fatalf("got %q, %v", got, err)
		}
	})
}

func TestOneReadIsOneBatch(t *testing.T) {
	got, _ := readBatches(100, "a\nb\nc", "d\n", `{"method":"m"}`)
	if want := [][]string{{"a", "b"}, {"cd"}, nil, {`{"method":"m"}`}}; !slices.EqualFunc(got, want, slices.Equal) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestHalfALastLineIsDropped(t *testing.T) {
	if got, _ := readBatches(100, `{"meth`); slices.Concat(got...) != nil {
		t.Errorf("got %q", got)
	}
}

func TestLineLimit(t *testing.T) {
	if _, err := readBatches(4, "1234\r", "\n"); !errors.Is(err, io.EOF) {
		t.Errorf("at the limit: %v", err)
	}
	if _, err := readBatches(4, "123", "45"); !errors.Is(err, jsonrpc.ErrTooLong) {
		t.Errorf("past the limit: %v", err)
	}
}
