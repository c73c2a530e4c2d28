package codemode_test

import (
	"context"
	"fmt"

	"github.com/peerproof/peerproof/fakes/delegate"
	"github.com/peerproof/peerproof/reference/codemode"
	"github.com/peerproof/peerproof/spec/codewire"
)

func Example() {
	ctx := context.Background()
	host := codemode.New(codemode.Options{})
	defer host.Close()
	session, _ := host.Open(ctx, codewire.SessionOptions{})

	tools := delegate.New(delegate.Options{Tools: map[string]delegate.Behavior{"weather": delegate.Answer(`{"celsius":21}`)}})
	cell, err := session.Execute(ctx, codewire.ExecuteRequest{Source: `text((await tools.weather()).celsius)`, Tools: tools.Tools()}, tools)
	if err != nil {
		panic(err)
	}
	outcome, _ := cell.Outcome()
	_ = session.Shutdown(ctx)

	fmt.Println(outcome.State, outcome.Texts())
	fmt.Println(tools.Events())
	// Output:
	// completed [21]
	// [tool called: tool-1 tool returned: tool-1 cell closed]
}
