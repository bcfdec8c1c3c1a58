package request

import (
	"strings"
	"testing"

	"github.com/valyala/fasthttp"
)

func TestALocalPathNeverLeavesTheOrigin(t *testing.T) {
	for _, target := range []string{"/", "/p/1?a=b&next=https://x.example//y#top", "/%2Fx", "/商品"} {
		if got := LocalPath(target); got != target {
			t.Errorf("%q became %q", target, got)
		}
	}
	for _, target := range []string{
		"", "x.example", "//x.example", `/\x.example`, `\/x.example`, "/\t/x.example", "/\n/x.example", "/\r/x.example", " //x.example",
		"/.//x.example", "https://x.example/", "https:/x.example", "javascript:alert(1)", "?/", "/" + strings.Repeat("a", maxLocalPath),
	} {
		if got := LocalPath(target); got != "" {
			t.Errorf("%q was kept", got)
		}
	}
}

func TestOnlyARefererOnTheSameHostIsReturnedTo(t *testing.T) {
	for referer, want := range map[string]string{
		"https://shop.example/p?id=1": "/p?id=1", "http://SHOP.example/": "/", "": "", "/p": "", "https://shop.example": "",
		"https://shop.example.x.example/p": "", "https://shop.example@x.example/p": "", "https://shop.example:8443/p": "",
		"ftp://shop.example/p": "", "https://shop.example//x.example": "", "https://x.example/p": "", "https:///p": "",
	} {
		var r Request
		r.Reset(new(fasthttp.RequestCtx), &Settings{})
		r.HTTP.Request.Header.SetHost("shop.example")
		r.HTTP.Request.Header.Set("X-Forwarded-Host", "x.example") // from no trusted proxy
		r.HTTP.Request.Header.SetReferer(referer)
		if got := r.ReferringPath(); got != want {
			t.Errorf("%q: got %q, want %q", referer, got, want)
		}
	}
}
