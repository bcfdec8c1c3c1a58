package room_test

import (
	"context"
	"net/http"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"

	"github.com/stockgate/stockgate/internal/admin"
	"github.com/stockgate/stockgate/internal/dev/testenv"
)

const easyCaptcha = "captchas: {human: {difficulty: 10}}"

// One browser serves every case, because starting one costs more than a case does.
func TestThePageInABrowser(t *testing.T) {
	t.Parallel()
	browser := testenv.StartBrowser(t)
	visit := func(t *testing.T, n *node, path string, before ...chromedp.Action[chromedp.Void]) *testenv.Tab {
		tab := browser.NewTab(t)
		tab.Do(append(before, chromedp.Navigate(testenv.InsecureOrigin(n.Addr())+path))...)
		return tab
	}
	hasJoined := func(n *node, want int64) {
		n.t.Helper()
		n.await("the right number have joined", func(room admin.RoomAnswer) bool { return room.Joined == want })
	}

	t.Run("it keeps one place from the countdown to the shop", func(t *testing.T) {
		// Under an hour, the countdown's texts all have one length, so they can be compared.
		a := newRig(t, setup{sale: "starts: " + at(50*time.Minute), room: "max_active: 1"}).open()
		a.set("rooms/drop", `{"paused": true}`)
		tab := visit(t, a, "/product?colour=red")
		tab.Shows("You are in the draw")
		shown := tab.Text("left.textContent")
		testenv.Eventually(t, "the countdown runs", func() bool { return tab.Text("left.textContent") < shown })
		tab.Fits("room-early")
		tab.Do(chromedp.Reload())
		tab.Shows("You are in the draw")

		a.set("sales/launch", `{"starts": "`+at(-time.Minute)+`"}`)
		a.await("the line is drawn", func(room admin.RoomAnswer) bool { return room.Seed != "" })
		// The page was told to wait a minute. It must notice that the device has slept for longer.
		tab.Do(lifecycle(page.SetWebLifecycleStateStateFrozen), lifecycle(page.SetWebLifecycleStateStateActive))
		tab.Text("(now => { Date.now = () => now() + 600000 })(Date.now)")
		tab.Shows("The shop has paused the line")
		tab.Do(chromedp.Click(chromedp.CSS("summary")))
		tab.Shows("Entries in the draw: 1")
		tab.Fits("room-paused")

		second := visit(t, a, "/product", language("zh-CN"))
		second.Shows("您的排队号")
		second.Fits("room-chinese")
		a.set("rooms/drop", `{"paused": false}`)
		second.Shows("The shop's product")
		tab.Shows("The shop's product")
		if got := tab.Text("location.search"); got != "?colour=red" {
			t.Errorf("the visitor came to %s", got)
		}
		hasJoined(a, 1)
	})

	t.Run("it says when the units may not last, and when they are gone", func(t *testing.T) {
		a := newRig(t, setup{room: "max_active: 1"}).open()
		pass := a.join().is("admitted")
		for range 4 {
			a.join().is("waiting")
		}
		tab := visit(t, a, "/product")
		tab.Shows("it may sell out before your turn")
		tab.Fits("room-waiting")
		a.order("bo", "sku=air&qty=3", pass.shown()).has(http.StatusOK, "Thank you")
		tab.Shows("nothing to wait for")
		tab.Fits("room-sold-out")
	})

	t.Run("it passes the room's captcha", func(t *testing.T) {
		a := newRig(t, setup{room: "captcha: human", top: easyCaptcha}).open()
		visit(t, a, "/product").Shows("The shop's product")
		hasJoined(a, 1)
	})

	for name, s := range map[string]setup{"it keeps a form": {}, "it keeps a form across the room's captcha": {room: "captcha: human", top: easyCaptcha}} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, s)
			a := r.open()
			a.set("rooms/drop", `{"paused": true}`)
			tab := visit(t, a, "/cart")
			tab.Do(chromedp.Click(chromedp.CSS("#note")))
			tab.Press("42")
			tab.Do(chromedp.Click(chromedp.CSS("#buy")))
			tab.Shows("What you entered is kept")
			tab.Fits("room-kept")
			a.set("rooms/drop", `{"paused": false}`)
			tab.Shows("Thank you for order 42")
			if r.orders.Load() != 1 {
				t.Errorf("the shop has %d orders", r.orders.Load())
			}
			hasJoined(a, 1)
		})
	}

	t.Run("it does not send a kept order by itself after the end", func(t *testing.T) {
		r := newRig(t, setup{})
		a := r.open()
		a.set("rooms/drop", `{"paused": true}`)
		tab := visit(t, a, "/cart")
		tab.Do(chromedp.Click(chromedp.CSS("#buy")))
		tab.Shows("What you entered is kept")
		a.set("sales/launch", `{"ends": "`+at(-time.Minute)+`"}`)
		tab.Shows("The sale has ended")
		if r.orders.Load() != 0 {
			t.Errorf("the shop has %d orders", r.orders.Load())
		}
		tab.Do(chromedp.Click(chromedp.CSS("#button")))
		tab.Shows("Thank you for order")
	})

	t.Run("it works without JavaScript", func(t *testing.T) {
		a := newRig(t, setup{}).open()
		a.set("rooms/drop", `{"paused": true}`)
		tab := visit(t, a, "/product", withoutScripts())
		tab.Shows("There is a line for this page")
		tab.Fits("room-outside")
		tab.Do(chromedp.Click(chromedp.CSS("#button")))
		tab.Shows("You are in line")
		a.set("rooms/drop", `{"paused": false}`)
		tab.Shows("The shop's product")
	})

	t.Run("it keeps a form without JavaScript", func(t *testing.T) {
		a := newRig(t, setup{}).open()
		a.set("rooms/drop", `{"paused": true}`)
		tab := visit(t, a, "/cart", withoutScripts())
		tab.Do(chromedp.Click(chromedp.CSS("#buy")))
		tab.Shows("press Continue")
		a.set("rooms/drop", `{"paused": false}`)
		a.await("the visitor is called", func(room admin.RoomAnswer) bool { return room.Alive == 1 })
		tab.Do(chromedp.Click(chromedp.CSS("#button")))
		tab.Shows("Thank you for order")
	})
}

func lifecycle(state page.SetWebLifecycleStateState) chromedp.Action[chromedp.Void] {
	return chromedp.Func(func(ctx context.Context, _ *chromedp.Target) error {
		_, err := chromedp.Call(ctx, page.SetWebLifecycleState, page.SetWebLifecycleStateParams{State: state})
		return err
	})
}

func language(tag string) chromedp.Action[chromedp.Void] {
	return chromedp.Func(func(ctx context.Context, _ *chromedp.Target) error {
		_, err := chromedp.Call(ctx, emulation.SetUserAgentOverride, emulation.SetUserAgentOverrideParams{UserAgent: "a browser", AcceptLanguage: tag})
		return err
	})
}

func withoutScripts() chromedp.Action[chromedp.Void] {
	return chromedp.Func(func(ctx context.Context, _ *chromedp.Target) error {
		_, err := chromedp.Call(ctx, emulation.SetScriptExecutionDisabled, emulation.SetScriptExecutionDisabledParams{Value: true})
		return err
	})
}
