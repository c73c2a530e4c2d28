package httpserver

import "net"

func isReadable(net.Conn) bool { return false }
