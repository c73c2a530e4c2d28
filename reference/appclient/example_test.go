//go:build unix

package appclient_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"os"
	"time"

	"github.com/peerproof/peerproof/fakes/appserver"
	"github.com/peerproof/peerproof/fakes/script"
	"github.com/peerproof/peerproof/reference/appclient"
)

func ExampleRun() {
	// A fake stands in for Codex, so that the example needs no key.
	dir, _ := os.MkdirTemp("", "example")
	defer func() { _ = os.RemoveAll(dir) }()
	fake, err := appserver.InstallIn(dir, appserver.Script{Turns: []script.Steps{{
		appserver.Tool{Name: "weather", Arguments: `{"city":"Oslo"}`},
		appserver.Say{Text: "Take a coat."},
	}}})
	if err != nil {
		log.Panic(err)
	}
	defer func() { _ = fake.Close() }()

	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	result, err := appclient.Run(ctx, appclient.Request{
		Codex: fake.Path, APIKey: "made-up", Model: "some-model", Prompt: "What shall I wear?",
		Tools: []appclient.Tool{{
			Name: "weather",
			Run: func(_ context.Context, arguments json.RawMessage) (appclient.ToolResult, error) {
				fmt.Printf("weather %s\n", arguments)
				return appclient.ToolResult{Content: []appclient.Block{{Text: "snow"}}}, nil
			},
		}},
	})
	fmt.Println(result.Output, result.Usage.TotalTokens, err)
	// Output:
	// weather {"city":"Oslo"}
	// Take a coat. 16 <nil>
}

func ExampleError() {
	_, err := appclient.Run(context.Background(), appclient.Request{Codex: "/missing/codex", APIKey: "made-up", Model: "m", Prompt: "Hello"})
	if failure, ok := errors.AsType[*appclient.Error](err); ok {
		fmt.Println(failure.Class, failure.Code(), failure.Retryable())
		fmt.Println(failure)
	}
	// Output:
	// binary-missing AGENT_RUNTIME_UNAVAILABLE false
	// cannot start Codex: spawn /missing/codex ENOENT
}
