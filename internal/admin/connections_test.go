package admin

import (
	"net"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stockgate/stockgate/internal/dev/testenv"
)

func TestAConnectionPastTheLimitIsClosed(t *testing.T) {
	server := httptest.NewUnstartedServer(http.NotFoundHandler())
	server.Config.ConnState = boundConnections(1)
	server.Start()
	defer server.Close()
	answers := func() bool {
		response, err := server.Client().Get(server.URL)
		return err == nil && response.Body.Close() == nil
	}
	first, err := net.Dial("tcp", server.Listener.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	if answers() {
		t.Error("a second connection was served")
	}
	_ = first.Close()
	testenv.Eventually(t, "there is room again", answers)
}
