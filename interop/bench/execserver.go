//go:build linux

package main

import (
	"bufio"
	"bytes"
	"fmt"
	"slices"
	"time"
)

const (
	spawnsPerRound = 20
	streamedBytes  = 64 << 20
)

// execClient only scans for markers. A real JSON parser would cost more than either server.
type execClient struct {
	*program
	lines *bufio.Reader
	runs  int
}

func measureExecServer(command []string, into samples) error {
	server, err := start(slices.Concat(command, []string{"--listen", "stdio"})...)
	if err != nil {
		return err
	}
	defer server.stop()
	c := execClient{program: server, lines: bufio.NewReaderSize(server.stdout, 1<<20)}
	fmt.Fprintln(c.stdin, `{"id":0,"method":"initialize","params":{"clientName":"bench"}}`)
	if _, err := c.readUntil(`"sessionId"`); err != nil {
		return err
	}
	into.add(startup, millisecondsSince(server.started))
	fmt.Fprintln(c.stdin, `{"method":"initialized","params":{}}`)

	for range spawnsPerRound {
		if err := c.run(`["/bin/true"]`, 0, spawn, into); err != nil {
			return err
		}
	}
	if err := c.run(fmt.Sprintf(`["head","-c","%d","/dev/zero"]`, streamedBytes), streamedBytes, stream, into); err != nil {
		return err
	}
	peak, err := server.peakMegabytes()
	into.add(memory, peak)
	return err
}

func (c *execClient) run(argv string, wantBytes int, r row, into samples) error {
	c.runs++
	sent := time.Now()
	fmt.Fprintf(c.stdin, `{"id":%d,"method":"process/start","params":{"processId":"%[1]d","argv":%s,"cwd":"file:///","env":{},"tty":false}}`+"\n", c.runs, argv)
	got, err := c.readUntil(`"process/closed"`)
	into.add(r, millisecondsSince(sent))
	if err == nil && got != wantBytes {
		return fmt.Errorf("%s gave %d bytes of output, not %d", argv, got, wantBytes)
	}
	return err
}

// readUntil returns how many bytes of output went by.
func (c *execClient) readUntil(marker string) (output int, _ error) {
	for {
		line, err := c.lines.ReadSlice('\n')
		if err != nil {
			return 0, err
		}
		_, chunk, isOutput := bytes.Cut(line, []byte(`"chunk":"`))
		switch {
		case isOutput:
			output += len(bytes.TrimRight(chunk[:bytes.IndexByte(chunk, '"')], "=")) * 3 / 4
		case bytes.Contains(line, []byte(marker)):
			return output, nil
		case bytes.Contains(line, []byte(`"error"`)):
			return 0, fmt.Errorf("the server said %s", line)
		}
	}
}
