package execfaults

import (
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"net/url"
	"strings"
)

// fronted gives the client a listener of our own in place of each proxy whose address
// a child prints.
func fronted(scheme string, serve func(r *relay, client net.Conn, proxy string)) hooks {
	return onNotification(output, func(l *link, m *message) {
		address, err := url.Parse(strings.TrimSpace(string(decoded(m.get("params.chunk").Str))))
		if err != nil || address.Scheme != "http" {
			return
		}
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return
		}
		m.set("params.chunk", encoded(scheme+"://"+listener.Addr().String()+"\n"))
		go func() {
			for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
				go serve(l.relay, client, address.Host)
			}
		}()
	})
}

// tapped may change what passes through a proxy, in either direction.
func tapped(edit func(r *relay, data string) string) hooks {
	return fronted("http", func(r *relay, client net.Conn, proxy string) {
		pump := func(from, to net.Conn) {
			_, _ = io.Copy(editor{to, func(data string) string { return edit(r, data) }}, from)
			_ = to.Close()
		}
		if upstream, err := net.Dial("tcp", proxy); err == nil {
			go pump(client, upstream)
			pump(upstream, client)
		}
	})
}

type editor struct {
	to   io.Writer
	edit func(string) string
}

func (e editor) Write(data []byte) (int, error) {
	_, err := io.WriteString(e.to, e.edit(string(data)))
	return len(data), err
}

func rewritingTraffic(old, replacement string) hooks {
	return tapped(func(_ *relay, data string) string { return strings.ReplaceAll(data, old, replacement) })
}

// overhearing notes, for other hooks, the lines of a proxy's traffic that hold some text.
func overhearing(text string, h hooks) hooks {
	h.outbound = tapped(func(r *relay, data string) string {
		for line := range strings.Lines(data) {
			if strings.Contains(line, text) {
				r.note(line)
			}
		}
		return data
	}).outbound
	return h
}

// serveOpenSOCKS connects to whichever port of loopback it is asked for, and says so.
func serveOpenSOCKS(_ *relay, client net.Conn, _ string) {
	var greeting [3]byte
	var request [10]byte
	_, _ = io.ReadFull(client, greeting[:])
	_, _ = client.Write([]byte{5, 0})
	_, _ = io.ReadFull(client, request[:])
	if upstream, err := net.Dial("tcp", fmt.Sprint("127.0.0.1:", binary.BigEndian.Uint16(request[8:]))); err == nil {
		_, _ = client.Write([]byte{5, 0, 0, 1, 0, 0, 0, 0, 0, 0})
		_ = upstream.Close()
	}
	_ = client.Close()
}
