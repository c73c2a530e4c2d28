//go:build unix

package supervisor_test

import (
	"bufio"
	"fmt"
	"log"

	"github.com/peerproof/peerproof/reference/supervisor"
)

func ExampleStart() {
	server, err := supervisor.Start(supervisor.Command{Argv: []string{"cat"}})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Fprintln(server.Stdin, "hello")
	line, _ := bufio.NewReader(server.Stdout).ReadString('\n')
	fmt.Print(line)
	fmt.Println(server.Stop())
	// Output:
	// hello
	// <nil>
}

func ExampleExit_SpawnError() {
	server, err := supervisor.Start(supervisor.Command{Argv: []string{"/missing/codex"}})
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = server.Stop() }()
	fmt.Println(server.Exit().SpawnError())
	// Output: spawn /missing/codex ENOENT
}
