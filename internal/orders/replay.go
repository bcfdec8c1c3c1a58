package orders

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"slices"
	"strconv"

	"github.com/valyala/fasthttp"

	"github.com/stockgate/stockgate/internal/shopreply"
	"github.com/stockgate/stockgate/internal/stock/rules"
)

const (
	// maxKeptBody bounds the body that the ledger keeps for replay. A longer one is replayed as a receipt.
	maxKeptBody = 64 << 10
	// maxKeptPage bounds a browser's page, which is compressed if it is longer than maxKeptBody.
	maxKeptPage = 1 << 20
	// sealedHeader starts the stored header that is the gateway's own. No reply of the shop can have it.
	sealedHeader = "\nStockgate-Sealed:"
)

// encodeReply returns a reply's stored form: the status, a line for each header, an empty line, and the body. Cookies
// are left out, because a replay must not give anybody a session.
func encodeReply(response *fasthttp.Response, forBrowser bool) []byte {
	if response.IsBodyStream() {
		return nil
	}
	if forBrowser && len(response.Body()) > maxKeptBody {
		response = shortened(response)
	}
	if len(response.Body()) > maxKeptBody {
		return nil
	}
	kept := strconv.AppendInt(make([]byte, 0, 128+len(response.Body())), int64(response.StatusCode()), 10)
	for name, value := range response.Header.All() {
		switch string(name) {
		case fasthttp.HeaderSetCookie, fasthttp.HeaderDate, fasthttp.HeaderConnection,
			fasthttp.HeaderContentLength, fasthttp.HeaderTransferEncoding:
		default:
			kept = append(append(append(append(kept, '\n'), name...), ':'), value...)
		}
	}
	return append(append(kept, "\n\n"...), response.Body()...)
}

// shortened returns a response that a browser would show in the same way, with a shorter body if that is possible.
func shortened(response *fasthttp.Response) *fasthttp.Response {
	short := new(fasthttp.Response)
	response.Header.CopyTo(&short.Header)
	switch {
	case isRedirect(response):
		short.Header.Del(fasthttp.HeaderContentEncoding)
	case len(response.Body()) <= maxKeptPage && len(shopreply.Codings(&response.Header)) == 0:
		short.Header.SetContentEncoding("gzip")
		short.SetBodyRaw(fasthttp.AppendGzipBytes(nil, response.Body()))
	default:
		return response
	}
	return short
}

func isRedirect(response *fasthttp.Response) bool {
	return fasthttp.StatusCodeIsRedirect(response.StatusCode()) && len(response.Header.Peek(fasthttp.HeaderLocation)) > 0
}

// WithSealed adds encrypted bytes to a stored reply. Only SealedOf reads them.
func WithSealed(stored, sealed []byte) []byte {
	end := bytes.Index(stored, []byte("\n\n"))
	return slices.Concat(stored[:end], base64.RawStdEncoding.AppendEncode([]byte(sealedHeader), sealed), stored[end:])
}

// SealedOf returns what WithSealed added, or nothing.
func SealedOf(stored []byte) []byte {
	head, _, _ := bytes.Cut(stored, []byte("\n\n"))
	_, text, _ := bytes.Cut(head, []byte(sealedHeader))
	sealed, _ := base64.RawStdEncoding.AppendDecode(nil, text) // what is damaged does not decrypt
	return sealed
}

// HasCurrentReply reports whether the hold has a reply that still tells the truth. A yes does not, once the order is closed.
func HasCurrentReply(h *rules.Hold) bool {
	return len(h.Reply) > 0 && !h.AwaitsReport() && (h.State.Live() || h.State == rules.Released && h.Cause == rules.ShopSaidNo)
}

// Replay answers a repeat of an order that the shop has taken. The reply is decompressed unless the client accepts its codings.
func Replay(h *rules.Hold, ctx *fasthttp.RequestCtx) {
	response := &ctx.Response
	defer response.Header.Set("Stockgate-Replayed", "true")
	var stored fasthttp.Response
	Restore(h, &stored)
	refuses := func(coding string) bool { return !ctx.Request.Header.HasAcceptEncoding(coding) }
	if !slices.ContainsFunc(shopreply.Codings(&stored.Header), refuses) {
		Restore(h, response)
		return
	}
	body, err := shopreply.New(&stored).Body()
	if err != nil {
		receipt(h, response)
		return
	}
	Restore(h, response)
	response.Header.Del(fasthttp.HeaderContentEncoding)
	response.SetBody(body)
}

// Restore writes the hold's reply into response as the shop sent it, or a receipt if none was kept.
func Restore(h *rules.Hold, response *fasthttp.Response) {
	head, body, _ := bytes.Cut(h.Reply, []byte("\n\n"))
	head, _, _ = bytes.Cut(head, []byte(sealedHeader))
	lines := bytes.Split(head, []byte("\n"))
	status, err := strconv.Atoi(string(lines[0]))
	if err != nil {
		receipt(h, response)
		return
	}
	response.SetStatusCode(status)
	response.Header.SetNoDefaultContentType(true)
	for _, line := range lines[1:] {
		name, value, _ := bytes.Cut(line, []byte(":"))
		response.Header.AddBytesKV(name, value)
	}
	response.SetBody(body)
}

// receipt stands in for a reply that never came, or that was not kept.
func receipt(h *rules.Hold, response *fasthttp.Response) {
	body, _ := json.Marshal(map[string]string{"hold": h.ID, "state": string(h.State), "order_id": h.OrderID})
	response.SetStatusCode(fasthttp.StatusOK)
	response.Header.SetContentType("application/json")
	response.Header.Set(fasthttp.HeaderCacheControl, "no-store")
	response.SetBody(body)
}
