package testenv

import (
	"context"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
)

// browserHost is the one name that the browser resolves. Unlike localhost, it is not a secure context over HTTP.
const browserHost = "shop.test"

// Browser is a headless Chromium with a new profile, which can reach nothing but loopback.
type Browser struct{ ctx context.Context }

// StartBrowser starts the chromium on the PATH.
func StartBrowser(t testing.TB) *Browser {
	t.Helper()
	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(Need(t, "chromium")), chromedp.DisableGPU, chromedp.WSURLReadTimeout(waitLimit),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0), // as root, Chromium does not start with one
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true), chromedp.Flag("no-proxy-server", true),
		chromedp.Flag("host-resolver-rules", "MAP "+browserHost+" 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"),
	)
	allocator, stop := chromedp.NewExecAllocator(context.Background(), options...)
	t.Cleanup(stop)
	ctx, cancel := chromedp.NewContext(allocator)
	t.Cleanup(cancel)
	if err := chromedp.Do(ctx); err != nil {
		t.Fatalf("starting chromium: %v", err)
	}
	return &Browser{ctx}
}

// InsecureOrigin is a loopback address as the browser reaches it by name, where it is not a secure context.
func InsecureOrigin(addr string) string {
	_, port, _ := net.SplitHostPort(addr)
	return "http://" + browserHost + ":" + port
}

// Tab is a page of a Browser. Tabs share cookies.
type Tab struct {
	t   testing.TB
	ctx context.Context
}

// NewTab opens a blank tab, which closes with the test.
func (b *Browser) NewTab(t testing.TB) *Tab {
	t.Helper()
	ctx, cancel := chromedp.NewContext(b.ctx)
	t.Cleanup(cancel)
	if err := chromedp.Do(ctx); err != nil {
		t.Fatalf("opening a tab: %v", err)
	}
	return &Tab{t, ctx}
}

// Context is for chromedp's own functions.
func (tab *Tab) Context() context.Context { return tab.ctx }

// Do runs chromedp's actions.
func (tab *Tab) Do(steps ...chromedp.Action[chromedp.Void]) {
	tab.t.Helper()
	ctx, cancel := context.WithTimeout(tab.ctx, waitLimit)
	defer cancel()
	if err := chromedp.Do(ctx, steps...); err != nil {
		tab.t.Fatalf("in the browser: %v", err)
	}
}

// Press types as a keyboard does: the text comes with the keydown event, so a page that cancels the event gets no text.
// chromedp's own KeyEvent sends the text in a separate event, which no handler of keydown can cancel.
func (tab *Tab) Press(keys string) {
	tab.t.Helper()
	tab.Do(chromedp.Func(func(ctx context.Context, _ *chromedp.Target) error {
		for _, key := range keys {
			events := kb.Encode(key)
			down, up := *events[0], *events[len(events)-1]
			down.Text, down.UnmodifiedText = events[1].Text, events[1].UnmodifiedText
			for _, event := range []input.DispatchKeyEventParams{down, up} {
				if _, err := chromedp.Call(ctx, input.DispatchKeyEvent, event); err != nil {
					return err
				}
			}
		}
		return nil
	}))
}

// Click clicks with the mouse, once the element is enabled and nothing covers it.
func (tab *Tab) Click(selector string) {
	tab.t.Helper()
	var x, y float64
	Eventually(tab.t, selector+" can be clicked", func() bool {
		_, err := fmt.Sscan(tab.Text(fmt.Sprintf(`((node) => {
			node.scrollIntoView({block: "center"});
			const box = node.getBoundingClientRect(), x = box.x + box.width / 2, y = box.y + box.height / 2;
			return !node.disabled && node.contains(document.elementFromPoint(x, y)) && x + " " + y;
		})(document.querySelector(%q))`, selector)), &x, &y)
		return err == nil
	})
	tab.Do(chromedp.MouseClickXY(x, y))
}

// Speaks sets the language that the browser asks for, in place of the machine's.
func (tab *Tab) Speaks(language string) {
	tab.t.Helper()
	settings := emulation.SetUserAgentOverrideParams{UserAgent: tab.Text("navigator.userAgent"), AcceptLanguage: language}
	tab.Do(chromedp.Func(func(ctx context.Context, _ *chromedp.Target) error {
		_, err := chromedp.Call(ctx, emulation.SetUserAgentOverride, settings)
		return err
	}))
}

// Text is the value of a JavaScript expression as a string, or the error if it has none, as between two pages.
func (tab *Tab) Text(expression string) string {
	ctx, cancel := context.WithTimeout(tab.ctx, waitLimit)
	defer cancel()
	text, err := chromedp.Run(ctx, chromedp.Evaluate[string]("String("+expression+")"))
	if err != nil {
		return "error: " + err.Error()
	}
	return text
}

// Shows waits until the visible text of the page, or of one that it goes on to, contains want.
func (tab *Tab) Shows(want string) {
	tab.t.Helper()
	var text string
	defer func() {
		if !strings.Contains(text, want) {
			tab.t.Logf("%s shows: %s", tab.Text("location.href"), text)
		}
	}()
	Eventually(tab.t, "the page shows "+want, func() bool {
		text = tab.Text("document.body.innerText")
		return strings.Contains(text, want)
	})
}

// Fits checks that the page needs no sideways scrolling on a phone or a desktop.
// If STOCKGATE_SCREENSHOTS names a folder, it also saves pictures of both there, light and dark.
func (tab *Tab) Fits(name string) {
	tab.t.Helper()
	for device, size := range map[string][2]int64{"phone": {360, 740}, "desktop": {1280, 800}} {
		tab.Do(chromedp.EmulateViewport(size[0], size[1]))
		if fits := tab.Text("document.documentElement.scrollWidth <= innerWidth"); fits != "true" {
			tab.t.Errorf("%s fits a %s: %s", name, device, fits)
		}
		if dir := os.Getenv("STOCKGATE_SCREENSHOTS"); dir != "" {
			for _, scheme := range []string{"dark", "light"} {
				tab.Do(screenshot(filepath.Join(dir, name+"-"+device+"-"+scheme+".png"), scheme))
			}
		}
	}
	tab.Do(chromedp.ResetViewport())
}

func screenshot(path, scheme string) chromedp.Action[chromedp.Void] {
	return chromedp.Func(func(ctx context.Context, _ *chromedp.Target) error {
		features := []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}}
		if _, err := chromedp.Call(ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: features}); err != nil {
			return err
		}
		png, err := chromedp.Run(ctx, chromedp.CaptureScreenshot())
		if err != nil {
			return err
		}
		return os.WriteFile(path, png, 0o600)
	})
}
