package server

import (
	"io"
	"net"
	"os"
	"path"
	"reflect"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stockgate/stockgate/gateway/internal/eventloop"
	"github.com/stockgate/stockgate/internal/dev/rawhttp"
	"github.com/stockgate/stockgate/internal/refusal"
	"github.com/stockgate/stockgate/internal/request"
)

// listen uses the event loop, except under TestWithoutTheEventLoop.
func listen(t testing.TB) eventloop.Listener {
	t.Helper()
	port, err := Listen("listen", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	if strings.HasPrefix(t.Name(), "TestWithoutTheEventLoop/") {
		return eventloop.Portable(port)
	}
	listener, err := eventloop.New(port)
	if err != nil {
		t.Fatal(err)
	}
	return listener
}

func closeWrite(c *rawhttp.Client) error {
	return c.Conn.(interface{ CloseWrite() error }).CloseWrite()
}

// TestWithoutTheEventLoop repeats the tests of framing, slow clients, bounds and draining, as other systems than Linux run them.
func TestWithoutTheEventLoop(t *testing.T) {
	t.Parallel()
	for _, test := range []func(*testing.T){
		TestServerBoundsHeaders, TestServerRefusesWhatItCannotParse, TestServerRefusesAnOversizeBodyWhileItIsBeingSent,
		TestServerAnswersExpectContinue, TestServerNeverTakesAnUnreadBodyForARequest, TestServerTellsATruncatedUploadFromAWholeOne,
		TestServerBoundsConnections, TestNoWaitInAHandlerDelaysOtherClients,
		TestReadTimeoutCuts, TestWhatKeepsMovingOutlastsEveryTimeout, TestWriteTimeoutCutsAClientThatDoesNotRead,
		TestIdleTimeoutClosesQuietly, TestAHandlersDeadlineHoldsForItsRequestOnly, TestAnIdleConnectionGivesBackItsBuffersAndStillWorks,
		TestDrainWaitsForOrdersButNotForStreams, TestDrainGivesUpAtItsLimit,
		TestANewClientReplacesTheLongestIdleOne, TestAFirstRequestThatWaitsForAWorkerIsNotReplaced, TestTheLongestStalledRequestGivesUpItsMemory,
		TestALargeBodyCountsUntilItsLargeReplyIsRead, TestABanClosesAllButATrustedProxyAndAnOrderInFlight,
		TestParkingLosesNothingThatTLSHasBuffered, TestTimeoutsHoldUnderTLS, TestLookingForAGoodbyeKeepsTheNextRequest,
	} {
		t.Run(path.Ext(runtime.FuncForPC(reflect.ValueOf(test).Pointer()).Name())[1:], test)
	}
}

func TestAListenerSpeaksOnlyPlainTCP(t *testing.T) {
	var dialer net.Dialer
	dialer.SetMultipathTCP(true)
	client, err := dialer.Dial("tcp", startServer(t, patientLimits(), echo).listener.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	defer client.Close()
	if multipath, err := client.(*net.TCPConn).MultipathTCP(); multipath || err != nil {
		t.Errorf("Multipath TCP is in use: %t, %v", multipath, err)
	}
}

// Each kind of wait holds more handlers than there are cores. None of them tells the server that it waits.
func TestNoWaitInAHandlerDelaysOtherClients(t *testing.T) {
	for name, hold := range map[string]func(*testing.T) (wait, release func()){
		"a filter that waits for a lock": func(*testing.T) (wait, release func()) {
			var lock sync.RWMutex
			lock.Lock()
			return lock.RLock, lock.Unlock
		},
		"a filter that computes": func(*testing.T) (wait, release func()) {
			var done atomic.Bool
			return func() {
				for !done.Load() {
					continue
				}
			}, func() { done.Store(true) }
		},
		"a lookup that gets no answer": func(t *testing.T) (wait, release func()) {
			s := startServer(t, patientLimits(), echo)
			silent := s.dial()
			return func() { _, _ = silent.Read(make([]byte, 1)) }, func() { silent.Close() }
		},
		"a log that nobody reads": func(t *testing.T) (wait, release func()) {
			from, to, err := os.Pipe()
			if err != nil {
				t.Fatal(err)
			}
			t.Cleanup(func() { to.Close() })
			to.Fd() // the write then blocks its thread, as one to standard error does
			return func() { _, _ = to.Write(make([]byte, 1<<20)) }, func() { go func() { _, _ = io.Copy(io.Discard, from); from.Close() }() }
		},
	} {
		t.Run(name, func(t *testing.T) {
			wait, release := hold(t)
			release = sync.OnceFunc(release)
			defer release()
			s := startServer(t, patientLimits(), func(r *request.Request) refusal.Refusal {
				if string(r.HTTP.RequestURI()) == "/slow" {
					wait()
				}
				return echo(r)
			})
			// The requests are sent together, so that quick ones lie behind slow ones in one batch of events.
			clients := make([]*rawhttp.Client, 2*(runtime.GOMAXPROCS(0)+1))
			for i := range clients {
				clients[i] = s.dial()
			}
			s.waits(len(clients), 0)
			slow, quick := clients[:len(clients)/2], clients[len(clients)/2:]
			for i := range slow {
				slow[i].Get("/slow")
				quick[i].Get("/quick")
			}
			for _, c := range quick {
				c.Expect("/quick")
			}
			s.dial().Get("/new").Expect("/new")
			release()
			for _, c := range slow {
				c.Expect("/slow")
			}
		})
	}
}
