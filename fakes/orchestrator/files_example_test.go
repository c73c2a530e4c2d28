package orchestrator_test

import (
	"context"
	"fmt"
	"log"
	"net/http/httptest"
	"os"
	"path/filepath"

	"github.com/peerproof/peerproof/fakes/orchestrator"
	"github.com/peerproof/peerproof/reference/execserver"
)

func ExampleConn_Files() {
	ctx, server := context.Background(), execserver.New(execserver.Options{})
	web := httptest.NewServer(server)
	defer web.Close()
	defer server.Close()
	conn, err := orchestrator.Dial(ctx, web.URL, orchestrator.Options{})
	if err != nil || conn.Initialize(ctx) != nil {
		log.Panic("no session")
	}
	defer conn.Close()

	files, folder := conn.Files(nil), filepath.Join(os.TempDir(), "example-"+conn.SessionID())
	note := filepath.Join(folder, "note")
	fmt.Println(files.MakeDirectory(ctx, folder), files.Write(ctx, note, []byte("hello")))
	entries, _ := files.List(ctx, folder)
	metadata, _ := files.Metadata(ctx, note)
	fmt.Println(entries[0].FileName, metadata.Size)
	fmt.Println(files.Remove(ctx, folder))
	_, err = files.Read(ctx, note)
	fmt.Println(err)
	// Output:
	// <nil> <nil>
	// note 5
	// <nil>
	// fs/readFile got error -32004 "No such file or directory (os error 2)"
}
