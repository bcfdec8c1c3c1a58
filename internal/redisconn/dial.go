package redisconn

import (
	"context"
	"errors"
	"io"
	"net"
	"syscall"
	"time"

	"github.com/redis/rueidis"
)

var errNoHello = errors.New("the server answers PING but hangs up on HELLO, as twemproxy does")

// Dial connects a client. It tells a proxy that hangs up on the client's greeting from a server that is down.
func Dial(options rueidis.ClientOption) (rueidis.Client, error) {
	client, err := rueidis.NewClient(options)
	hungUp := errors.Is(err, io.EOF) || errors.Is(err, syscall.ECONNRESET)
	if hungUp && options.TLSConfig == nil && answersPing(options) {
		return nil, errNoHello
	}
	return client, err
}

// answersPing uses a bare connection, because the client always starts with HELLO. NOAUTH is an answer too.
func answersPing(options rueidis.ClientOption) bool {
	var conn net.Conn
	var err error
	if options.DialCtxFn != nil {
		conn, err = options.DialCtxFn(context.Background(), options.InitAddress[0], &options.Dialer, nil)
	} else {
		conn, err = options.Dialer.Dial("tcp", options.InitAddress[0])
	}
	if err != nil {
		return false
	}
	defer func() { _ = conn.Close() }()
	_ = conn.SetDeadline(time.Now().Add(options.Dialer.Timeout))
	_, _ = io.WriteString(conn, "*1\r\n$4\r\nPING\r\n") // a failure shows in the read
	reply := make([]byte, len("+PONG"))
	_, err = io.ReadFull(conn, reply)
	return err == nil && (string(reply) == "+PONG" || string(reply) == "-NOAU")
}
