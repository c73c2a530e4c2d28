// Package pipeconn presents a pair of streams, such as stdin and stdout, as a
// network connection, for libraries that want one.
package pipeconn

import (
	"errors"
	"io"
	"net"
	"sync"
	"time"
)

// Conn has no deadlines: setting one does nothing.
type Conn struct {
	io.Reader
	io.Writer

	close  func() error
	closed chan struct{}
}

// New joins two streams. Closing the connection closes each that can be closed.
func New(in io.Reader, out io.Writer) *Conn {
	conn := &Conn{Reader: in, Writer: out, closed: make(chan struct{})}
	conn.close = sync.OnceValue(func() (err error) {
		defer close(conn.closed)
		for _, stream := range []any{out, in} {
			if closer, ok := stream.(io.Closer); ok {
				err = errors.Join(err, closer.Close())
			}
		}
		return err
	})
	return conn
}

type address struct{}

func (address) Network() string { return "pipe" }
func (address) String() string  { return "pipe" }

// Close closes both streams, once.
func (c *Conn) Close() error { return c.close() }

// LocalAddr is a placeholder.
func (*Conn) LocalAddr() net.Addr { return address{} }

// RemoteAddr is a placeholder.
func (*Conn) RemoteAddr() net.Addr { return address{} }

// SetDeadline does nothing.
func (*Conn) SetDeadline(time.Time) error { return nil }

// SetReadDeadline does nothing.
func (*Conn) SetReadDeadline(time.Time) error { return nil }

// SetWriteDeadline does nothing.
func (*Conn) SetWriteDeadline(time.Time) error { return nil }

// Listener accepts just this connection, and is closed when the connection is. So a
// server's Serve returns when its one client has gone.
func (c *Conn) Listener() net.Listener { return &listener{conn: c} }

type listener struct {
	conn     *Conn
	accepted bool
}

func (l *listener) Accept() (net.Conn, error) {
	if !l.accepted {
		l.accepted = true
		return l.conn, nil
	}
	<-l.conn.closed
	return nil, net.ErrClosed
}

func (l *listener) Close() error { return l.conn.Close() }
func (*listener) Addr() net.Addr { return address{} }
