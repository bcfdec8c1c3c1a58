package page

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/valyala/fasthttp"

	"github.com/stockgate/stockgate/internal/config"
	"github.com/stockgate/stockgate/internal/page/wording"
	"github.com/stockgate/stockgate/internal/refusal"
)

// load reads a pages section, with files beside the config.
func load(t *testing.T, pages string, files map[string]string) (*config.Config, []config.Problem, error) {
	t.Helper()
	dir := t.TempDir()
	for name, text := range files {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	text := "upstreams: {shop: {servers: [http://shop]}}\nroutes: [{upstream: shop}]\npages: {" + pages + "}"
	return config.Parse(filepath.Join(dir, "sale.yaml"), []byte(text), nil)
}

func layoutOf(t *testing.T, pages string, files map[string]string) *Layout {
	t.Helper()
	c, _, err := load(t, pages, files)
	if err != nil {
		t.Fatal(err)
	}
	return NewLayout(c.Pages)
}

func speaking(languages string) *fasthttp.RequestCtx {
	ctx := new(fasthttp.RequestCtx)
	ctx.Request.Header.Set("Accept-Language", languages)
	return ctx
}

func soldOut(l *Layout, languages string) string {
	ctx := speaking(languages)
	l.WriteRefusal(ctx, &refusal.Refusal{Reason: refusal.SoldOut}, []byte("id-1"))
	return string(ctx.Response.Body())
}

func contains(t *testing.T, text string, wants ...string) {
	t.Helper()
	for _, want := range wants {
		if !strings.Contains(text, want) {
			t.Errorf("%q is not in:\n%s", want, strings.Replace(text, style, "", 1))
		}
	}
}

func TestBothLanguagesHaveEveryText(t *testing.T) {
	all := wording.BuiltIn()
	for key := range maps.Keys(all["zh"]) {
		if all["en"][key] == "" {
			t.Errorf("%s is only in Chinese", key)
		}
	}
	for key, english := range all["en"] {
		if all["zh"][key] == "" {
			t.Errorf("%q is only in English", english)
		}
	}
}

func TestEveryRefusalSaysWhatHappenedAndWhatToDo(t *testing.T) {
	words := NewLayout(config.Pages{}).Words(speaking("en"))
	var topics []string
	for _, reason := range refusal.Reasons() {
		topics = append(topics, string(reason))
		if usual := refusal.New(reason, ""); words.Message(&usual) != usual.Text() {
			t.Errorf("%s: {message} is %q, and API clients read %q", reason, words.Message(&usual), usual.Text())
		}
	}
	for c := refusal.Usual + 1; c < refusal.Cases; c++ {
		topics = append(topics, c.Topic())
	}
	for _, name := range topics {
		if topic := words.topics[name]; slices.Contains([]string{topic.heading, topic.text, topic.message}, "") {
			t.Errorf("%s lacks a heading, a text or a message in en.yaml", name)
		}
	}
}

func TestTheLanguageIsTheConfigsOrElseTheBrowsers(t *testing.T) {
	const own = `wording: {de-DE: {sold_out.heading: Ausverkauft}, zh-TW: {sold_out.heading: 已售完}, en: {home: Home, sold_out.heading: Gone}}`
	for _, c := range []struct{ pages, browser, tag, heading, link string }{
		{"", "fr", "en", "Sold out", "Back to the shop"},
		{"", "fr, zh-TW;q=0.5, en;q=0.4", "zh-Hans", "已售罄", "返回商店"},
		{"language: zh", "en", "zh-Hans", "已售罄", "返回商店"},
		{"language: zh-CN", "en", "zh-CN", "已售罄", "返回商店"},
		{"language: en", "zh", "en", "Sold out", "Back to the shop"},
		{own, "en-GB", "en", "Gone", "Home"},
		{own, "de", "de-DE", "Ausverkauft", "Home"},
		{own, "zh-tw", "zh-TW", "已售完", "返回商店"},
		{own, "zh-CN", "zh-Hans", "已售罄", "返回商店"},
		{own + ", language: de-DE", "zh", "de-DE", "Ausverkauft", "Home"},
	} {
		contains(t, soldOut(layoutOf(t, c.pages, nil), c.browser), `<html lang="`+c.tag+`"`, ">"+c.heading+"</h1>", ">"+c.link+"</a>")
	}
}

func TestTheOperatorsTextStaysText(t *testing.T) {
	l := layoutOf(t, `title: "<b>{content}", logo: '/"><b>', stylesheet: '/"><b>', home: '/"><b>', wording: {en: {home: <b>, sold_out.heading: <b>}}`, nil)
	if body := soldOut(l, ""); strings.Contains(body, "<b>") || strings.Count(body, "&lt;b&gt;") != 8 {
		t.Error(body)
	}
}

func TestFilesAreReadAsEditorsSaveThem(t *testing.T) {
	l := layoutOf(t, "template: look.html, wording: {de: de.yaml}", map[string]string{
		"look.html": "\ufeff<!doctype html>\r\n<html lang={language}><head>{head}<style>a{color:red}</style></head>\r\n<nav>商店</nav>{content}",
		"de.yaml":   "\ufeffsold_out.heading: Ausverkauft\r\nhome: Zurück\r\n",
	})
	body := soldOut(l, "de-AT")
	contains(t, body, "<title>Ausverkauft</title>", "a{color:red}", "<nav>商店</nav><main", ">Zurück</a>")
	if !strings.HasPrefix(body, "<!doctype html>\n<html lang=de>") {
		t.Errorf("the page starts with %q", body[:40])
	}
}

func TestAMistakeInThePagesIsExplained(t *testing.T) {
	for _, c := range []struct{ pages, file, want string }{
		{"language: fr", "", `pages.language: there are no texts in "fr"`},
		{"logo: logo.png", "", "pages.logo: is not an address"},
		{"home: 'javascript:back()'", "", "pages.home: is not an address"},
		{"stylesheet: www.shop.example/a.css", "", "pages.stylesheet: is not an address"},
		{"template: absent.html", "", "pages.template: cannot be read"},
		{"template: .", "", "is not a regular file"},
		{"template: '<p>{content}'", "", "must be the name of a file"},
		{"template: f", "", "f has no {content}"},
		{"template: f", "{content}", "f has no {head}"},
		{"template: f", "{head}\r\n{contents}", `f:2: unknown placeholder {contents}; did you mean "content"?`},
		{"template: f", "{head}{{content}}", "f:1: write {content} in single braces"},
		{"template: f", "{head}{content}\n\n{content}", "f:3: {content} is there twice"},
		{"template: f", "{head}\n\xb3\xc9{content}", "f:2: this line is not UTF-8"},
		{"template: f", "\xff\xfe{\x00", "f:1: this line is not UTF-8"},
		{"template: f", strings.Repeat("x", 257<<10), "is larger than 256KB"},
		{"wording: {sold_out.heading: {a: b}}", "", "is not a language"},
		{"wording: {en: {sold_out: Gone}}", "", "write it out, as sold_out.heading, sold_out.message"},
		{"wording: {en: {home: 'To {shop}'}}", "", "remove {shop}"},
		{"wording: {en: {home: ''}}", "", "is empty"},
		{"wording: {de: f}", "home: Zurück\r\nsold_out.haeding: Aus\r\n", `pages.wording.de: f:2:1: "sold_out.haeding": is not the key of a text; did you mean "sold_out.heading"?`},
		{"wording: {zh: f}", "home: \xb3\xc9", "UTF-8"},
		{"wording: {de: f}", "", "the file is empty"},
	} {
		if _, _, err := load(t, c.pages, map[string]string{"f": c.file}); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %s", c.pages, err, c.want)
		}
	}
	_, warnings, err := load(t, "wording: {de: {home: Zurück}, zh-TW: {home: 返回}}", nil)
	if err != nil || len(warnings) != 1 || !strings.Contains(warnings[0].String(), "pages.wording.de: lacks") {
		t.Errorf("an unfinished translation gives %v and %v", warnings, err)
	}
}
