package orders

import (
	"testing"
	"time"

	"github.com/valyala/fasthttp"
)

func TestADescriptionCopiesNothingThatCouldBeSecret(t *testing.T) {
	for _, c := range []struct{ header, value, want string }{
		{"Location", "/login?next=/cart&token=secret", "status 302 to /login"},
		{"Location", "https://ana:secret@ana.example/user/ana/Login.php#secret", "status 302 to /user/*/login.php"},
		{"Location", "/login;jsessionid=secret", "status 302 to /*"},
		{"Location", "/a/b/c/d/login/secret", "status 302 to /*/*/*/*"},
		{"Location", "/login.secret", "status 302 to /*"},
		{"Location", "%secret", "status 302 to *"},
		{"Content-Type", "application/problem+json; user=ana", "status 302 with JSON"},
		{"Content-Type", "secret/secret", "status 302"},
	} {
		var response fasthttp.Response
		response.SetStatusCode(302)
		response.Header.Set(c.header, c.value)
		response.SetBodyString("secret")
		if got := describe(&response, 0, time.Second); got != c.want {
			t.Errorf("%s gave %q, want %q", c.value, got, c.want)
		}
	}
}
