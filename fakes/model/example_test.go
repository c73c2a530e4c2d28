package model_test

import (
	"fmt"
	"io"
	"log"
	"net/http"
	"strings"

	"github.com/peerproof/peerproof/fakes/model"
	"github.com/peerproof/peerproof/fakes/script"
)

// In a test, model.Start(t, script) replaces New, Close and Verify, and the client is
// Codex, started with the variables that WriteHome returns.
func Example() {
	m, err := model.New(model.Script{Responses: []script.Steps{
		{model.Shell{Command: "echo hi"}},
		{model.ExpectOutput{Text: "hi"}, model.Say{Text: "it said ${output}"}},
	}}, model.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer m.Close()

	for _, input := range []string{`{"role":"user","content":"go"}`, `{"type":"function_call_output","call_id":"call_1","output":"hi"}`} {
		response, err := http.Post(m.URL()+"/responses", "application/json", strings.NewReader(`{"input":[`+input+`]}`))
		if err != nil {
			fmt.Println(err)
			return
		}
		stream, _ := io.ReadAll(response.Body)
		response.Body.Close()
		fmt.Println(strings.Contains(string(stream), "exec_command"), strings.Contains(string(stream), "it said hi"))
	}
	fmt.Println(m.Requests()[1].Outputs(), m.Verify())
	// Output:
	// true false
	// false true
	// [{call_1 hi}] <nil>
}
