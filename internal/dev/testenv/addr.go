package testenv

import (
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"syscall"
	"testing"
)

const firstPort = 12000

// FreeAddr returns a loopback address that is the test's own until it ends, also while nothing listens there.
func FreeAddr(t testing.TB) string {
	t.Helper()
	first, last := quietPorts()
	for range 1000 {
		addr := &net.UDPAddr{IP: net.IPv4(127, 0, 0, 1), Port: first + rand.IntN(last-first+1)}
		// The UDP port of the same number is a lock that other processes see, and that dies with this one.
		lock, err := net.ListenUDP("udp4", addr)
		if err != nil {
			continue
		}
		if !canBind(addr.Port) {
			_ = lock.Close()
			continue
		}
		t.Cleanup(func() { _ = lock.Close() })
		return addr.String()
	}
	t.Fatalf("found no free loopback port from %d to %d", first, last)
	return ""
}

// quietPorts is a range from which the kernel gives no port to outgoing connections, if there is one.
func quietPorts() (first, last int) {
	low, high := 32768, 65535
	if text, err := os.ReadFile("/proc/sys/net/ipv4/ip_local_port_range"); err == nil {
		_, _ = fmt.Sscan(string(text), &low, &high)
	}
	switch {
	case low > firstPort+1000:
		return firstPort, low - 1
	case high < 65535-1000:
		return high + 1, 65535
	}
	return firstPort, 32767
}

// canBind does not listen: a child that is being forked would keep the listener, and so the port, for a moment.
func canBind(port int) bool {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	fd, err := syscall.Socket(syscall.AF_INET, syscall.SOCK_STREAM, 0)
	if err != nil {
		return false
	}
	defer func() { _ = syscall.Close(fd) }()
	return syscall.Bind(fd, &syscall.SockaddrInet4{Port: port, Addr: [4]byte{127, 0, 0, 1}}) == nil
}
