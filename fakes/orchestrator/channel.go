package orchestrator

// Channel is any other transport of whole messages, such as a relay's stream.
type Channel interface {
	Read() ([]byte, error)
	// Write sends one message, in as many pieces as the transport allows.
	Write(parts ...[]byte) error
	// Close ends both directions, and any Read. It may be called again.
	Close()
}

// Over speaks to a server through a channel.
func Over(channel Channel, options Options) *Conn {
	conn := &Conn{options: options}
	return conn.run(channelLink{channel})
}

type channelLink struct{ Channel }

func (c channelLink) read() ([]byte, bool, error) {
	message, err := c.Read()
	return message, false, err
}

func (c channelLink) write(f frame) error { return c.Write(f.parts...) }

func (c channelLink) closeWrite() error {
	c.Close()
	return nil
}

func (c channelLink) close() { c.Close() }
