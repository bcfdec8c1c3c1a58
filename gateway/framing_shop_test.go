package gateway

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/stockgate/stockgate/gateway/internal/server"
)

// message is one request, as one party read it.
type message struct {
	method, target, body string
	authorized           bool
	closes               bool
}

// strictShop takes only requests that no two servers could frame differently, and notes all else as a fault.
// It shares no parser with the gateway or with net/http.
type strictShop struct {
	net.Listener
	requestLine, field, chunkSize *regexp.Regexp

	mu     sync.Mutex
	seen   []message
	faults []error
}

func startStrictShop(t testing.TB) *strictShop {
	t.Helper()
	listener, err := server.Listen("listen", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	const token = "([-!#$%&'*+.^_`|~0-9A-Za-z]+)"
	s := &strictShop{
		Listener:    listener,
		requestLine: regexp.MustCompile(`^` + token + ` (\*|/[^\x00-\x20\x7f]*) HTTP/1\.1\r\n$`),
		field:       regexp.MustCompile(`^` + token + `: ([^\x00-\x08\x0a-\x1f\x7f]*)\r\n$`),
		chunkSize:   regexp.MustCompile(`^([0-9a-f]{1,8})\r\n$`),
	}
	go func() {
		for c, err := listener.Accept(); err == nil; c, err = listener.Accept() {
			go s.attend(c)
		}
	}()
	return s
}

// take gives what has come since the last call.
func (s *strictShop) take() ([]message, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	seen, faults := s.seen, s.faults
	s.seen, s.faults = nil, nil
	return seen, errors.Join(faults...)
}

var errFraming = errors.New("the shop cannot frame this")

func (s *strictShop) attend(c net.Conn) {
	defer c.Close()
	for in := bufio.NewReader(c); ; {
		m, err := s.read(in)
		if err == nil && in.Buffered() > 0 { // the gateway never sends ahead
			err = fmt.Errorf("%w: %d bytes follow %+v", errFraming, in.Buffered(), m)
		}
		s.mu.Lock()
		if err == nil {
			s.seen = append(s.seen, m)
		} else if errors.Is(err, errFraming) { // half a request is none
			s.faults = append(s.faults, err)
		}
		number := len(s.seen)
		s.mu.Unlock()
		if err != nil {
			return
		}
		fmt.Fprintf(c, "HTTP/1.1 200 OK\r\nX-Number: %d\r\nContent-Length: 0\r\n\r\n", number)
	}
}

// matchLine gives nil for an empty line.
func matchLine(in *bufio.Reader, shape *regexp.Regexp) ([]string, error) {
	line, err := in.ReadString('\n')
	if err != nil || line == "\r\n" {
		return nil, err
	}
	if parts := shape.FindStringSubmatch(line); parts != nil {
		return parts, nil
	}
	return nil, fmt.Errorf("%w: the line %q", errFraming, line)
}

func (s *strictShop) read(in *bufio.Reader) (m message, err error) {
	first, err := matchLine(in, s.requestLine)
	if err != nil {
		return m, err
	} else if first == nil {
		return m, fmt.Errorf("%w: an empty line before a request", errFraming)
	}
	m.method, m.target = first[1], first[2]
	fields := map[string][]string{}
	for {
		field, err := matchLine(in, s.field)
		if err != nil {
			return m, err
		} else if field == nil {
			break
		}
		name := strings.NewReplacer("_", "-", ".", "-").Replace(strings.ToLower(field[1]))
		fields[name] = append(fields[name], field[2])
	}
	m.authorized, m.closes = fields["authorization"] != nil, fmt.Sprint(fields["connection"]) == "[close]"
	lengths, codings := fields["content-length"], fields["transfer-encoding"]
	switch {
	case len(fields["host"]) != 1, len(lengths)+len(codings) > 1, fields["expect"] != nil:
	case lengths == nil && codings == nil:
		return m, nil
	case codings != nil && codings[0] == "chunked":
		m.body, err = s.readChunks(in)
		return m, err
	case lengths != nil:
		if n, err := strconv.ParseInt(lengths[0], 10, 64); err == nil && n >= 0 && fmt.Sprint(n) == lengths[0] {
			var body strings.Builder
			_, err = io.CopyN(&body, in, n)
			m.body = body.String()
			return m, err
		}
	}
	return m, fmt.Errorf("%w: the headers %q", errFraming, fields)
}

func (s *strictShop) readChunks(in *bufio.Reader) (string, error) {
	for body := new(strings.Builder); ; {
		size, err := matchLine(in, s.chunkSize)
		if err != nil {
			return "", err
		} else if size == nil {
			return "", fmt.Errorf("%w: a chunk with no size", errFraming)
		}
		n, _ := strconv.ParseInt(size[1], 16, 64)
		if _, err := io.CopyN(body, in, n); err != nil {
			return "", err
		}
		if end, err := in.ReadString('\n'); err != nil {
			return "", err
		} else if end != "\r\n" {
			return "", fmt.Errorf("%w: %q after a chunk", errFraming, end)
		}
		if n == 0 {
			return body.String(), nil
		}
	}
}
