package codewire_test

import (
	"bytes"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"google.golang.org/protobuf/proto"
	"pgregory.net/rapid"

	_ "github.com/peerproof/peerproof/internal/seeded"
	"github.com/peerproof/peerproof/spec/codewire"
	"github.com/peerproof/peerproof/spec/codewire/codepb"
	"github.com/peerproof/peerproof/spec/codewire/framed"
)

func drawOutcome(t *rapid.T) codewire.Outcome {
	item := rapid.Custom(func(t *rapid.T) codewire.Item {
		item := codewire.Item{Kind: rapid.SampledFrom([]codewire.ItemKind{codewire.Text, codewire.Image, codewire.Audio}).Draw(t, "kind"), Value: rapid.String().Draw(t, "value")}
		if item.Kind == codewire.Image {
			item.Detail = rapid.SampledFrom([]string{"", "auto", "low", "high", "original"}).Draw(t, "detail")
		}
		return item
	})
	outcome := codewire.Outcome{
		CellID: rapid.String().Draw(t, "cell"), Items: rapid.SliceOf(item).Draw(t, "items"), Missing: rapid.Bool().Draw(t, "missing"),
		State: rapid.SampledFrom([]codewire.State{codewire.Yielded, codewire.Completed, codewire.Terminated}).Draw(t, "state"),
	}
	if outcome.State == codewire.Completed {
		outcome.Error = rapid.Ptr(rapid.String(), true).Draw(t, "error")
	}
	return outcome
}

func TestAnOutcomeSurvivesBothWires(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		want := drawOutcome(t)
		expectSame := func(got codewire.Outcome, err error) {
			if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); err != nil || diff != "" {
				t.Fatal(err, diff)
			}
		}
		encoded, _ := proto.Marshal(codepb.NewWaitResponse(want, time.Second))
		var response codepb.WaitResponse
		_ = proto.Unmarshal(encoded, &response)
		expectSame(response.Decode())

		body, _ := framed.Encode(framed.Message{Type: framed.TypeResponse, Result: framed.NewResult(framed.Value{Waited: framed.NewWaitOutcome(want, time.Second)}, nil)})
		body, _ = framed.Read(bytes.NewReader(framed.Frame(body)))
		message, _ := framed.Decode(body)
		value, _ := message.Result.Decode()
		expectSame(value.Waited.Decode())
	})
}
