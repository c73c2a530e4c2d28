package appserver_test

import (
	"bufio"
	"fmt"

	"github.com/peerproof/peerproof/fakes/appserver"
	"github.com/peerproof/peerproof/fakes/script"
)

// In a test, use appserver.InMemory(t, s), or appserver.Install(t, s) for a client that
// starts a program. Both clean up and verify by themselves.
func ExampleNew() {
	fake, err := appserver.New(appserver.Script{
		On: []appserver.Handler{{Method: "initialize", Steps: script.Steps{script.Fail{Message: "not today, ${request.params.clientInfo.name}"}}}},
	})
	if err != nil {
		panic(err)
	}
	defer func() { _ = fake.Close() }()

	conn := fake.Connect(appserver.Launch{})
	fmt.Fprintln(conn.Stdin, `{"id":9007199254740993,"method":"initialize","params":{"clientInfo":{"name":"demo","version":"1"}}}`)
	line, _ := bufio.NewReader(conn.Stdout).ReadString('\n')
	fmt.Print(line)
	conn.Stdin.Close()
	fmt.Println(conn.Wait(), fake.Verify())
	// Output:
	// {"id":9007199254740993,"error":{"code":-32600,"message":"not today, demo"}}
	// 0 <nil>
}

func ExampleFake_Verify() {
	fake, err := appserver.New(appserver.Script{Steps: script.Steps{script.Expect{Method: "initialized", Params: `{"ready":true}`}}})
	if err != nil {
		panic(err)
	}
	defer func() { _ = fake.Close() }()

	conn := fake.Connect(appserver.Launch{})
	fmt.Fprintln(conn.Stdin, `{"method":"initialized","params":{"ready":1}}`)
	conn.Stdin.Close()
	conn.Wait()
	fmt.Println(fake.Verify())
	// Output:
	// unmet: script:4: {"expect":"initialized","params":{"ready":true}}
	// expected  {"method":"initialized","params":{"ready":true}}
	// nearest   {"method":"initialized","params":{"ready":1}}
	// differs   params.ready: expected true, got 1
}
