//go:build !(linux && (amd64 || arm64))

package eventloop

import "net"

func listen(tcp *net.TCPListener) (Listener, error) { return Portable(tcp), nil }
