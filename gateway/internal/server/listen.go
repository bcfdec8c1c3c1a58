package server

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"syscall"
)

// Listen binds the address. Its errors begin with the key that has it in the config.
func Listen(key, address string) (*net.TCPListener, error) {
	// TCP keep-alive costs four system calls a connection, and the timeouts find dead peers anyway.
	options := net.ListenConfig{KeepAlive: -1}
	// Go would choose Multipath TCP, on which Linux 5.15 refuses the TCP_NODELAY that the event loop sets.
	options.SetMultipathTCP(false)
	listener, err := options.Listen(context.Background(), "tcp", address)
	switch {
	case err == nil:
		return listener.(*net.TCPListener), nil
	case errors.Is(err, syscall.EADDRINUSE):
		return nil, fmt.Errorf("%s: %s is already in use; stop the program that has it, or choose another port", key, address)
	case errors.Is(err, os.ErrPermission):
		return nil, fmt.Errorf("%s: not allowed to listen on %s; choose a port from 1024 up, or grant CAP_NET_BIND_SERVICE", key, address)
	default:
		return nil, fmt.Errorf("%s: %w; use an address of this machine, such as 127.0.0.1:8080 or :8080", key, err)
	}
}
