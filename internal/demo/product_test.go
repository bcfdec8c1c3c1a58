package demo

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/stockgate/stockgate/internal/dev/testenv"
)

func TestAPersonBuysThroughTheCaptchaCancelsAndPays(t *testing.T) {
	tab := testenv.StartBrowser(t).NewTab(t)
	ctx, cancel := context.WithCancel(t.Context())
	reader, writer := io.Pipe()
	go func() { writer.CloseWithError(Run(ctx, Options{Stock: 1, Buyers: 2, Keep: true, JSON: true}, writer)) }()
	defer func() { cancel(); _, _ = io.Copy(io.Discard, reader) }()
	var report Report
	if err := json.NewDecoder(reader).Decode(&report); err != nil {
		t.Fatal(err)
	}
	press := func(button string) { tab.Do(chromedp.Click(button)) }

	tab.Do(chromedp.Navigate(testenv.InsecureOrigin(strings.TrimPrefix(report.Kept.Gateway, "http://"))))
	tab.Shows("5 of 5 left")
	tab.Fits("product")
	press("#buy")
	tab.Shows("Order W1 is waiting")
	if from := tab.Text("document.referrer"); !strings.Contains(from, "/_stockgate/captcha/human") {
		t.Errorf("the buyer came back from %q, not from the captcha", from)
	}
	tab.Shows("4 of 5 left")
	tab.Fits("ordered")
	press("#buy")
	tab.Shows("You already have one")
	tab.Shows("Each new tab is another buyer")
	tab.Fits("second")
	press("#pay")
	tab.Shows("Order W1 is paid")

	press("#again")
	press("#buy")
	tab.Shows("Order W2 is waiting")
	tab.Shows("3 of 5 left")
	press("#cancel")
	tab.Shows("Order W2 is cancelled")
	tab.Shows("4 of 5 left")

	tab.Text(`window.workingFetch = fetch, fetch = () => Promise.reject(new Error("offline"))`)
	tab.Shows("does not answer")
	tab.Text(`fetch = workingFetch`)
	testenv.Eventually(t, "the page stops saying that the demo does not answer", func() bool {
		text := tab.Text("document.body.innerText")
		return strings.Contains(text, "Order W2 is cancelled") && !strings.Contains(text, "does not answer")
	})

	tab.Do(chromedp.Navigate(report.Kept.Dashboard))
	tab.Shows(report.Kept.Sale)
	tab.Shows("4 left")

	tab.Do(chromedp.Navigate(report.Kept.Line))
	tab.Shows("ahead")
	tab.Fits("line")
	faster := &gate{token: report.Kept.Token}
	if err := faster.call(ctx, http.MethodPatch, report.Kept.Admin+"/api/v1/rooms/line", `{"rate": "10/s", "min_active": 500}`, new(struct{})); err != nil {
		t.Fatal(err)
	}
	tab.Shows("Pour-over kettle")
}
