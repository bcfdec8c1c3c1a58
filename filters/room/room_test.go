package room_test

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stockgate/stockgate/gateway"
	"github.com/stockgate/stockgate/internal/admin"
	"github.com/stockgate/stockgate/internal/dev/testenv"
	"github.com/stockgate/stockgate/internal/ledger"
)

const oneUnit = "sku=air&qty=1"

func at(offset time.Duration) string { return time.Now().Add(offset).Format(time.RFC3339) }

func TestEarlyVisitorsLearnNothingUntilADrawThatTheyCanCheck(t *testing.T) {
	t.Parallel()
	r := newRig(t, setup{sale: "starts: " + at(time.Hour), room: "max_active: 1"})
	a, b := r.open(), r.open()
	first, second := a.join().is("early"), b.join().is("early")
	if strings.Contains(first.body, "position") || first.Ahead != second.Ahead || first.Draw["seed"] != nil || *first.WaitSeconds < 3000 || first.header.Get("Retry-After") != "60" {
		t.Errorf("an early visitor sees %s and %v", first.body, first.header)
	}
	a.get("/product", first.shown()).waits()

	a.set("sales/launch", `{"starts": "`+at(-time.Minute)+`"}`)
	b.await("the line is drawn", func(room admin.RoomAnswer) bool { return room.Seed != "" })
	late := b.join().is("waiting")
	if hash := fmt.Sprintf("%x", sha256.Sum256([]byte(late.Draw["seed"].(string)))); hash != first.Draw["seed_hash"] || late.Position != 3 || late.Draw["entrants"] != 2.0 {
		t.Errorf("the seed has the hash %s; the first visitor saw %s, and a late one sees %s", hash, first.body, late.body)
	}
	if one, two := b.poll(first), b.poll(second); one.Position+two.Position != 3 {
		t.Errorf("the early visitors see %s and %s", one.body, two.body)
	}
}

func TestOneByHasOnePlaceAndIsLookedUpOnlyAtJoining(t *testing.T) {
	t.Parallel()
	r := newRig(t, setup{room: "max_active: 1, by: lookup:me.id", top: `lookups: {me: {upstream: shop, get: "/me?session={session}", params: {session: cookie:session}}}`})
	a, b := r.open(), r.open()
	a.join("Cookie: session=first").is("admitted")
	place := a.join("Cookie: session=ana").is("waiting")
	if other := b.join("Cookie: session=ANA", "X-Forwarded-For: 192.0.2.7"); other.Token != place.Token || other.Position != 2 {
		t.Errorf("in another browser, ana has %s, want %s", other.body, place.body)
	}
	a.join().isRefused(http.StatusUnauthorized, "no_buyer")

	cookie := "Cookie: session=ana; " + strings.Split(place.header.Get("Set-Cookie"), ";")[0]
	b.join(cookie).is("waiting")
	b.get(roomURL, cookie).is("waiting")
	b.get("/product", cookie, html).waits().has(http.StatusTooManyRequests, "You are in line")
	b.order("ana", oneUnit, cookie).waits()
	if visits, lookups := r.visits.Load(), r.lookups.Load(); visits != 3 || lookups != 3 {
		t.Errorf("the shop had %d requests and %d lookups, want only the lookups of three joins", visits, lookups)
	}
}

func TestAPassServesOneBuyer(t *testing.T) {
	t.Parallel()
	r := newRig(t, setup{room: "max_active: 1"})
	a, b := r.open(), r.open()
	pass, next, last := a.join().is("admitted"), a.join().is("waiting"), a.join().is("waiting")
	a.order("eve", "sku=air&qty=9", pass.shown()).isRefused(http.StatusConflict, "not_enough_stock")
	a.order("ana", oneUnit+"&card=bad", pass.shown()).has(http.StatusPaymentRequired, "declined")
	refused := b.order("eve", oneUnit, pass.shown()).waits()
	b.poll(next).is("waiting")
	b.order("ana", oneUnit, pass.shown()).has(http.StatusOK, "Thank you")
	next = a.reaches(next, "admitted")
	a.get("/product", pass.shown()).has(http.StatusOK, "The shop's product")
	if anew := b.post(refused.RoomURL, pass.shown()).is("waiting"); anew.Position != last.Position+1 {
		t.Errorf("the other buyer joined at %s and got %s", refused.RoomURL, anew.body)
	}

	var crowd sync.WaitGroup
	for i := range 20 {
		crowd.Go(func() { []*node{a, b}[i%2].order(fmt.Sprint("buyer", i), oneUnit, next.shown()) })
	}
	crowd.Wait()
	if orders := r.orders.Load(); orders != 2 {
		t.Errorf("two passes made %d orders", orders)
	}
	b.await("the figures are the fleet's", func(room admin.RoomAnswer) bool {
		return room.Waiting == 1 && room.LetIn == 2 && room.Alive == 1 && room.Bought == 2
	})
	b.admin("GET", "/metrics", "").has(http.StatusOK, `stockgate_room_bought{room="drop"} 2`)
}

func TestAFormsSecondSubmitGetsItsOrderEvenWhenThatTookTheLastUnit(t *testing.T) {
	t.Parallel()
	r := newRig(t, setup{})
	a := r.open()
	cookie := "Cookie: stockgate_room_drop=" + a.join().is("admitted").Token
	for range 2 {
		a.order("ana", "sku=air&qty=3&note=7", cookie, html).has(http.StatusOK, "Thank you for order 7")
	}
	if r.orders.Load() != 1 {
		t.Errorf("the shop has %d orders", r.orders.Load())
	}
}

func TestNobodyWaitsForNothing(t *testing.T) {
	t.Parallel()
	a := newRig(t, setup{room: "max_active: 1"}).open()
	pass, place := a.join().is("admitted"), a.join().is("waiting")
	if place.Items["air"].Available != 3 || place.WaitSeconds == nil || place.header.Get("Retry-After") != "1" {
		t.Errorf("the first in line sees %s and %v", place.body, place.header)
	}
	a.order("bo", "sku=socks&qty=1").has(http.StatusOK, "Thank you")
	a.get("/about").has(http.StatusOK, "The shop's about")
	a.order("ana", "sku=air&qty=3", pass.shown()).has(http.StatusOK, "Thank you")
	a.reaches(place, "sold_out")
	a.join().is("sold_out")
	a.get("/product", html).isRefused(http.StatusConflict, "sold_out").has(http.StatusConflict, "nothing to wait for")

	a.set("sales/launch", `{"ends": "`+at(-time.Minute)+`"}`)
	a.poll(place).is("ended")
	a.get("/product").has(http.StatusOK, "The shop's product")
	a.order("bo", oneUnit).has(http.StatusOK, "Thank you")
}

func TestPlacesAndPassesOutliveTheLedgerAndTheGateways(t *testing.T) {
	t.Parallel()
	db := testenv.StartPostgres(t)
	relay := testenv.NewRelay(t, db.Addr())
	r := newRig(t, setup{
		room: "max_active: 1", ledger: strings.Replace(db.NewDatabase(t), db.Addr(), relay.Addr(), 1),
		top: "redis: {url: redis://" + testenv.FreeAddr(t) + "}", // Redis is down from first to last
	})
	a := r.open()
	pass, place := a.join().is("admitted"), a.join().is("waiting")
	relay.Cut()
	a.join().isRefused(http.StatusServiceUnavailable, "unavailable")
	a.poll(place).is("waiting")
	a.get("/product", place.shown()).waits()
	a.get("/product", pass.shown()).has(http.StatusOK, "The shop's product")
	a.stop()

	b := r.start()
	b.get("/product", pass.shown()).has(http.StatusOK, "The shop's product")
	b.poll(place).isRefused(http.StatusServiceUnavailable, "unavailable")
	relay.Heal()
	if again := b.reaches(place, "waiting"); again.Position != place.Position {
		t.Errorf("after a restart, the place is %s, want %s", again.body, place.body)
	}
	if _, err := b.Reload(); err != nil {
		t.Fatal(err)
	}
	b.order("ana", oneUnit, pass.shown()).has(http.StatusOK, "Thank you")
	b.reaches(place, "admitted")
}

func TestAnOperatorChangesTheRoomForTheFleet(t *testing.T) {
	t.Parallel()
	r := newRig(t, setup{})
	a, b := r.open(), r.open()
	a.set("rooms/drop", `{"paused": true, "rate": "9/s", "max_active": 1, "per_unit": 3, "min_active": 0, "claim_within": "45m", "pass_for": "1s", "join_rate": "99/m"}`)
	b.await("the settings reach the fleet", func(room admin.RoomAnswer) bool {
		return room.State == "paused" && fmt.Sprint(room.Rate, room.MaxActive, room.PerUnit, room.MinActive, room.ClaimWithin, room.PassFor, room.JoinRate) == "9/s1 3 045m0s1s99/m"
	})
	a.admin("PATCH", "/api/v1/rooms/drop", `{"pass_for": 5}`).has(http.StatusBadRequest, "pass_for")
	a.admin("PATCH", "/api/v1/rooms/drop", `{"sale": "other"}`).has(http.StatusBadRequest, "max_active")
	a.admin("GET", "/api/v1/rooms/none", "").has(http.StatusNotFound, "there is no room")

	place := b.join().is("waiting")
	if place.Delay != "paused" || place.WaitSeconds != nil {
		t.Errorf("in a paused room, a visitor sees %s", place.body)
	}
	a.set("rooms/drop", `{"paused": null}`)
	expired := b.reaches(place, "expired")
	a.get("/product", expired.shown()).waits().has(http.StatusTooManyRequests, "expired")
	a.get("/product", expired.shown(), html).has(http.StatusTooManyRequests, `data-room-state="outside"`) // nobody waits, so the page joins again
	if again := b.join(expired.shown()); again.Position != 2 {
		t.Errorf("after the pass expired, a join gave %s", again.body)
	}

	a.set("sales/launch", `{"paused": true}`)
	a.admin("POST", "/api/v1/sales/launch/reset", "").has(http.StatusOK, "")
	b.await("a reset starts a round", func(room admin.RoomAnswer) bool { return room.Round == 2 && room.Joined == 0 })
	b.poll(place).isRefused(http.StatusNotFound, "no_route")
}

func TestBadInputGetsAClearAnswer(t *testing.T) {
	t.Parallel()
	a := newRig(t, setup{room: "join_rate: 3/h"}).open()
	pass, elsewhere := a.join().is("admitted"), a.post("/_stockgate/rooms/lobby").is("admitted")
	for _, token := range []string{"", "nonsense", "B" + pass.Token[1:], elsewhere.Token} {
		a.get(roomURL, "Stockgate-Room: "+token).isRefused(http.StatusNotFound, "no_route").has(http.StatusNotFound, "no place")
		if got := a.get("/product", "Stockgate-Room: "+token, "Referer: http://"+a.Addr()+"/list?page=2").waits().RoomURL; got != roomURL+"?return=%2Flist%3Fpage%3D2" {
			t.Errorf("room_url is %s", got)
		}
	}
	a.get("/product", "Stockgate-Room: nonsense", "Cookie: stockgate_room_drop="+pass.Token).has(http.StatusOK, "The shop's product")
	a.get("/_stockgate/rooms/none").isRefused(http.StatusNotFound, "no_route")
	send(t, "DELETE", "http://"+a.Addr()+roomURL, "").isRefused(http.StatusBadRequest, "bad_request")
	if got := a.get(roomURL+"?return=//elsewhere.example", pass.shown(), html).header.Get("Location"); got != "/" {
		t.Errorf("a visitor is sent on to %s", got)
	}
	if got := a.join(html, "Sec-Fetch-Site: cross-site").has(http.StatusSeeOther, "").header.Get("Set-Cookie"); got != "" {
		t.Errorf("another site's form replaced the visitor's place: %s", got)
	}

	a.join().is("admitted")
	a.join().is("admitted")
	a.join().isRefused(http.StatusTooManyRequests, "rate_limited")
	a.join(pass.shown()).is("admitted")
	a.join("X-Forwarded-For: 192.0.2.7").is("admitted")

	first := a.post("/_stockgate/rooms/lobby", "X-Forwarded-For: 2001:db8::1")
	if second := a.post("/_stockgate/rooms/lobby", "X-Forwarded-For: 2001:db8::2"); first.Position != 2 || second.Position != 2 {
		t.Errorf("one IPv6 network has the places %s and %s", first.body, second.body)
	}
}

func TestAnAppOnAnotherOriginCanUseTheCalls(t *testing.T) {
	t.Parallel()
	const origin = "https://app.example"
	a := newRig(t, setup{room: "captcha: human", top: "cors: {origins: [" + origin + "]}\ncaptchas: {human: {}}\nreplies: {waiting: {redirect: \"{room_url}\"}}"}).open()
	preflight := send(t, "OPTIONS", "http://"+a.Addr()+roomURL, "", "Origin: "+origin, "Access-Control-Request-Method: GET", "Access-Control-Request-Headers: stockgate-room")
	for _, got := range []*answer{
		preflight.has(http.StatusNoContent, ""),
		a.join("Origin: "+origin).isRefused(http.StatusForbidden, "captcha_required").has(http.StatusForbidden, "/_stockgate/captcha/human"),
		a.post("/_stockgate/rooms/lobby", "Origin: "+origin).is("admitted"),
	} {
		if got.header.Get("Access-Control-Allow-Origin") != origin {
			t.Errorf("%d %s has the headers %v", got.status, got.body, got.header)
		}
	}
	if got := a.get("/product", html).header.Get("Location"); got != roomURL+"?return=%2Fproduct" {
		t.Errorf("the operator's reply leads to %q", got)
	}
}

func TestShadowAndExplainKnowTheRoom(t *testing.T) {
	t.Parallel()
	r := newRig(t, setup{room: "max_active: 1"})
	a := r.open()
	pass, place := a.join().is("admitted"), a.join().is("waiting")
	a.set("routes/product", `{"shadow": true}`)
	for _, visitor := range []*answer{pass, place, {}} {
		a.get("/product", visitor.shown()).has(http.StatusOK, "The shop's product")
	}
	if status := strings.Join(strings.Fields(a.admin("GET", "/api/v1/status", "").body), ""); !strings.Contains(status, `"requests":3,"would_refuse":{"waiting":2}`) {
		t.Errorf("the status is %s", status)
	}
	for visitor, want := range map[*answer]string{pass: "passes if the pass", place: "number 2 in the line", {}: "refuses: waiting"} {
		var report strings.Builder
		err := gateway.Explain(t.Context(), r.path, []byte("GET /product HTTP/1.1\r\nHost: shop\r\n"+visitor.shown()+"\r\n\r\n"), &report)
		if err != nil || !strings.Contains(report.String(), want) {
			t.Errorf("explain says %s with the error %v, want %q", &report, err, want)
		}
	}
}

func TestASecondSubmitOfAFormGetsTheFirstOnesReply(t *testing.T) {
	t.Parallel()
	r := newRig(t, setup{sale: "per_buyer: 1"})
	a := r.open()
	pass := a.join().is("admitted")
	for range 2 {
		a.order("ana", oneUnit+"&note=7", pass.shown(), html).has(http.StatusOK, "Thank you for order 7")
	}
	a.order("eve", oneUnit+"&note=7", pass.shown(), html).waits()
	if orders := r.orders.Load(); orders != 1 {
		t.Errorf("the shop got %d orders", orders)
	}
}

// A room without a sale deletes old passes, and a restore loses new ones. Their tokens still look good.
func TestAPassThatTheLedgerHasLostLeadsToANewPlace(t *testing.T) {
	t.Parallel()
	url := "sqlite:" + filepath.Join(t.TempDir(), "ledger.db")
	a := newRig(t, setup{ledger: url}).open()
	pass := a.join().is("admitted")
	file, err := ledger.OpenDialect(url)
	if err != nil {
		t.Fatal(err)
	}
	defer file.DB.Close()
	testenv.Eventually(t, "the pass is deleted", func() bool {
		_, err := file.DB.ExecContext(t.Context(), "DELETE FROM stockgate_passes")
		return err == nil
	})
	refused := a.order("ana", oneUnit, pass.shown()).waits()
	a.order("ana", oneUnit, a.post(refused.RoomURL, pass.shown()).is("admitted").shown()).has(http.StatusOK, "Thank you")
}

func TestTheOperatorsRepliesLeaveABrowserAWayIn(t *testing.T) {
	t.Parallel()
	t.Run("a reply for scripts does not replace the page", func(t *testing.T) {
		a := newRig(t, setup{top: `replies: {waiting: {status: 200, json: {redirect: "{room_url}"}}}`}).open()
		a.get("/product", html).has(http.StatusTooManyRequests, "There is a line for this page")
		a.order("ana", oneUnit).has(http.StatusOK, `{"redirect":"`+roomURL)
	})
	t.Run("a redirect to the room does not lose a form", func(t *testing.T) {
		a := newRig(t, setup{top: `replies: {waiting: {redirect: "{room_url}"}}`}).open()
		a.order("ana", oneUnit, html, "Sec-Fetch-Site: same-origin").has(http.StatusTooManyRequests, `<form id="kept"`)
	})
	t.Run("a default page does not hide the link to a new place", func(t *testing.T) {
		a := newRig(t, setup{top: `replies: {default: {content_type: text/html, body: "<h1>{message}</h1>"}}`}).open()
		pass := a.join().is("admitted")
		a.order("ana", oneUnit, pass.shown()).has(http.StatusOK, "Thank you")
		a.order("eve", oneUnit, pass.shown(), html).has(http.StatusTooManyRequests, `href="`+roomURL+`?new=1"`)
	})
}

func TestAVisitorWithNoWayBackGoesOnToTheShopsHome(t *testing.T) {
	t.Parallel()
	a := newRig(t, setup{top: "pages: {home: /sale}"}).open()
	if got := a.get(roomURL, a.join().is("admitted").shown(), html).header.Get("Location"); got != "/sale" {
		t.Errorf("the visitor is sent on to %s", got)
	}
}
