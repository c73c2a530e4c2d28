package execrelay_test

import (
	"bytes"
	"fmt"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/peerproof/peerproof/internal/execrelay"
	_ "github.com/peerproof/peerproof/internal/seeded"
	"github.com/peerproof/peerproof/spec/jsonrpc"
)

var (
	serverKeys, clientKeys = execrelay.NewIdentity(), execrelay.NewIdentity()
	binding                = execrelay.Binding{EnvironmentID: "e", RegistrationID: "r", Stream: "s"}
)

// shake does a handshake whose two messages may be changed on the way.
func shake(serverSees execrelay.Binding, hello, reply func([]byte) []byte) (client, server *execrelay.Channel, err error) {
	initiator, err := execrelay.Initiate(clientKeys, serverKeys.Public(), binding, "let me in")
	if err != nil {
		return nil, nil, err
	}
	responder, err := execrelay.Respond(serverKeys, serverSees, hello(initiator.Hello))
	if err != nil {
		return nil, nil, err
	}
	message, server, err := responder.Accept()
	if err != nil {
		return nil, nil, err
	}
	client, err = initiator.Finish(reply(message))
	return client, server, err
}

func connected(t rapid.TB) (client, server *execrelay.Channel) {
	client, server, err := shake(binding, bytes.Clone, bytes.Clone)
	if err != nil {
		t.Fatal(err)
	}
	return client, server
}

func TestTheServerLearnsWhoIsCalling(t *testing.T) {
	initiator, _ := execrelay.Initiate(clientKeys, serverKeys.Public(), binding, "text")
	responder, err := execrelay.Respond(serverKeys, binding, initiator.Hello)
	if err != nil {
		t.Fatal(err)
	}
	reply, _, _ := responder.Accept()
	if !cmp.Equal(responder.Client, clientKeys.Public()) || responder.Authorization != "text" {
		t.Errorf("the client's key or its authorization %q is wrong", responder.Authorization)
	}
	// The lengths that Codex's messages have.
	if len(initiator.Hello) != 3568+len("text") || len(reply) != 3424 {
		t.Errorf("the messages have %d and %d bytes", len(initiator.Hello), len(reply))
	}
}

func TestAnotherBindingFailsTheHandshake(t *testing.T) {
	for _, other := range []execrelay.Binding{
		{EnvironmentID: "x", RegistrationID: "r", Stream: "s"}, {EnvironmentID: "e", RegistrationID: "r", Stream: "x"}, {EnvironmentID: "er", Stream: "s"},
	} {
		if _, _, err := shake(other, bytes.Clone, bytes.Clone); err == nil {
			t.Errorf("it succeeded with %+v", other)
		}
	}
}

func TestMessagesSurviveReorderedAndRepeatedFrames(t *testing.T) {
	client, server := connected(t)
	rapid.Check(t, func(t *rapid.T) {
		var sent, got [][]byte
		var frames []execrelay.Frame
		for i, size := range rapid.SliceOfN(rapid.IntRange(0, 2*execrelay.MaxRecordBytes), 1, 4).Draw(t, "sizes") {
			message, cut := bytes.Repeat([]byte{byte(i)}, size), rapid.IntRange(0, size).Draw(t, "cut")
			sent, frames = append(sent, message), append(frames, client.Seal(message[:cut], message[cut:])...)
		}
		for _, frame := range rapid.Permutation(slices.Concat(frames, frames)).Draw(t, "order") {
			decoded, err := execrelay.DecodeFrame(frame.Encode())
			if err != nil {
				t.Fatal(err)
			}
			messages, err := server.Open(decoded)
			if got = append(got, messages...); err != nil {
				t.Fatal(err)
			}
		}
		if !slices.EqualFunc(sent, got, bytes.Equal) {
			t.Fatalf("%d messages became %d, or changed", len(sent), len(got))
		}
	})
}

func TestBadRecordsAreRefused(t *testing.T) {
	for name, spoil := range map[string]func(client, server *execrelay.Channel) execrelay.Frame{
		"reflected": func(_, server *execrelay.Channel) execrelay.Frame { return server.Seal([]byte("{}"))[0] },
		"empty":     func(_, _ *execrelay.Channel) execrelay.Frame { return execrelay.Frame{} },
	} {
		client, server := connected(t)
		if _, err := server.Open(spoil(client, server)); err == nil {
			t.Errorf("a record that is %s was taken", name)
		}
	}
}

func TestTheLimitsOfAChannel(t *testing.T) {
	for want, test := range map[string]struct{ bytes, first int }{
		"<nil>":                                 {jsonrpc.MaxBytes, 64},
		"a message has more than 64 MiB":        {jsonrpc.MaxBytes + 1, 0},
		"record 65 came while record 0 was due": {66 * execrelay.MaxRecordBytes, 65},
	} {
		client, server := connected(t)
		frames := client.Seal(make([]byte, test.bytes))
		messages, err := server.Open(frames[test.first])
		for i := 0; err == nil && i < len(frames); i++ {
			messages, err = server.Open(frames[i])
		}
		if fmt.Sprint(err) != want || (err == nil && (len(messages) != 1 || len(messages[0]) != test.bytes)) {
			t.Errorf("got %d messages and %v, want %s", len(messages), err, want)
		}
	}
}
