package admin

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stockgate/stockgate/internal/dev/rawhttp"
	"github.com/stockgate/stockgate/internal/dev/testenv"
)

func TestAConnectionPastTheLimitIsClosedUnlessAnotherIsIdle(t *testing.T) {
	entered, finish := make(chan struct{}), make(chan struct{})
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/slow" {
			close(entered)
			<-finish
		}
	}))
	server.Config.ConnState = boundConnections(1)
	server.Start()
	defer server.Close()
	answers := func() bool {
		response, err := server.Client().Get(server.URL)
		return err == nil && response.Body.Close() == nil
	}
	silent := rawhttp.Dial(t, server.Listener.Addr().String())
	calling := rawhttp.Dial(t, server.Listener.Addr().String()).Get("/slow")
	<-entered
	silent.ExpectClosed()
	if answers() {
		t.Error("a second connection was served")
	}
	close(finish)
	calling.Expect("")
	testenv.Eventually(t, "there is room again", answers)
	calling.ExpectClosed()
}
