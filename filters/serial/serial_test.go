package serial

import (
	"testing"
	"time"

	"github.com/stockgate/stockgate/filters/chain"
	"github.com/stockgate/stockgate/internal/config"
	"github.com/stockgate/stockgate/internal/dev/rawhttp"
	"github.com/stockgate/stockgate/internal/lease"
	"github.com/stockgate/stockgate/internal/refusal"
)

func TestARequestWithTwoSessionsTakesBothTurns(t *testing.T) {
	by, err := config.ParseSources("cookie:s")
	if err != nil {
		t.Fatal(err)
	}
	f := &filter{name: "session", by: chain.NewKeyReader(by, &config.Route{}), leases: lease.NewTable(nil)}
	visit := func(cookie string, during func()) (passed bool) {
		return !f.inTurn(rawhttp.RequestFrom(t, "192.0.2.1|Cookie: "+cookie), time.Minute, func() refusal.Refusal { during(); return refusal.None() }).IsSet()
	}
	passed := visit("s=b; s=a", func() {
		for cookie, want := range map[string]bool{"s=a": false, "s=b; s=b": false, "s=0; s=b": false, "s=c": true} {
			if got := visit(cookie, func() {}); got != want {
				t.Errorf("%s: passed is %v", cookie, got)
			}
		}
	})
	if !passed || !visit("s=0; s=a; s=b", func() {}) {
		t.Error("a request was refused although its turns were free")
	}
}
