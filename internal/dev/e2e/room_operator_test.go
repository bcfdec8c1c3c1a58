package e2e

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/chromedp/chromedp/kb"

	"github.com/stockgate/stockgate/internal/dev/testenv"
)

const smallRoom = `
rooms: {drop: {sale: launch, by: buyer, max_active: 2, claim_within: 1h}}
routes:
  - match: {method: POST, path: /api/orders}
    upstream: shop
    order: {sale: launch, sku: "json:sku", outcome: http_status}
    filters: [stock_check, room: drop, stock]`

// openSmallRoom leaves 4 visitors waiting, 2 let in, 1 alive and 1 who has bought. Only a higher max_active calls more.
func openSmallRoom(t *testing.T) *gateway {
	g, _ := openSale(t, launch(10), smallRoom)
	join := func(buyer string) (s standing) {
		must(t, json.Unmarshal([]byte(g.send(call{method: "POST", target: "/_stockgate/rooms/drop"}.by(buyer)).hasStatus(200).body), &s))
		return s
	}
	for _, buyer := range []string{"ana", "bo"} {
		becomes(t, "the state of "+buyer, func() string { return join(buyer).State }, "admitted")
	}
	g.patches("rooms/drop", `{"max_active": 1}`).hasStatus(200)
	for n := range 4 {
		join(fmt.Sprint("late-", n))
	}
	g.send(buy("ana").with("Stockgate-Room", join("ana").Token)).wins()
	becomes(t, "the passes that have bought", func() int { return adminGet[struct{ Bought int }](g, "/api/v1/rooms/drop").Bought }, 1)
	return g
}

func TestAnOperatorRunsARoomWithCtl(t *testing.T) {
	t.Parallel()
	o := operator{gateway: openSmallRoom(t), token: adminToken}
	o.ctl("ctl rooms", 0, "JOINED WAITING LET_IN ALIVE MAY_BE_ALIVE BOUGHT drop launch open 6 4 2 1 1 1", "drop 600/m 1 2 20 1h0m0s 10m0s 120/m max_active")
	o.ctl("ctl rooms show drop", 0, "SEED 1 "+adminGet[struct {
		Hash string `json:"seed_hash"`
	}](o.gateway, "/api/v1/rooms/drop").Hash)
	o.ctl("ctl report launch", 0, "ROOM JOINED LET_IN BOUGHT WAITING drop 6 2 1 4")
	o.ctl("ctl rooms pause drop", 0, "drop launch paused")
	o.ctl("ctl rooms set drop --rate 50/s --max-active file --per-unit 3 --min-active 0 --claim-within 45m --pass-for 5m --join-rate 10/s", 0,
		"paused 6 4 2 1 0 1", "drop 50/s 2 3 0 45m0s 5m0s 10/s")
	o.ctl("ctl rooms resume drop", 0, "drop launch open")
	becomes(t, "the visitors who wait", func() int { return adminGet[struct{ Waiting int }](o.gateway, "/api/v1/rooms/drop").Waiting }, 3)
	o.ctl("ctl rooms set drop --pass-for soon", 1, "pass_for")
	o.ctl("ctl rooms pause dorp", 1, "dorp")
	o.ctl("__complete ctl rooms set d", 0, "drop :4")
}

func TestAnOperatorRunsARoomFromTheDashboard(t *testing.T) {
	t.Parallel()
	g := openSmallRoom(t)
	d := openDashboard(testenv.StartBrowser(t), g)
	showsFigures := func(want string) {
		t.Helper()
		becomes(t, "the room's figures", func() string {
			return d.Text(`[...document.querySelectorAll("#rooms .figures .key")].map((key) => key.innerText.replace("\n", " "))`)
		}, want)
	}
	presses := func(verb, state string) {
		t.Helper()
		d.Click("#rooms .pause")
		d.confirms(verb + " the room drop?")
		d.panelShows("#rooms", state)
	}
	showsFigures("Waiting 4,Let in 2,Alive 1 of 1,Bought 1")
	presses("Pause", "Paused")

	d.types("Pass for of the room drop", "soon"+kb.Enter)
	d.panelShows("#toast", "pass_for")
	for name, keys := range map[string]string{
		"Rate": "50/s", "Max active": "3", "Per unit": "4", "Min active": "0", "Claim within": "45m", "Pass for": "5m", "Join rate": "10/s",
	} {
		d.types(name+" of the room drop", keys+kb.Enter)
	}
	settings := func() string {
		r := adminGet[map[string]any](g, "/api/v1/rooms/drop")
		return fmt.Sprintln(r["paused"], r["rate"], r["max_active"], r["per_unit"], r["min_active"], r["claim_within"], r["pass_for"], r["join_rate"])
	}
	becomes(t, "the settings", settings, "true 50/s 3 4 0 45m0s 5m0s 10/s\n")
	showsFigures("Waiting 4,Let in 2,Alive 1 of 0,Bought 1")
	presses("Resume", "Open")
	showsFigures("Waiting 2,Let in 2,Alive 3 of 3,Bought 1")

	d.types("Rate of the room drop", kb.Backspace)
	d.Press(kb.Enter)
	becomes(t, "the settings", settings, "false 600/m 3 4 0 45m0s 5m0s 10/s\n")
	d.Text(`document.querySelector("#rooms").scrollIntoView()`)
	d.Fits("rooms")
}
