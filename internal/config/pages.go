package config

import (
	"bytes"
	"errors"
	"io"
	"maps"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v4"

	"github.com/stockgate/stockgate/internal/config/decode"
	"github.com/stockgate/stockgate/internal/page/wording"
)

// Pages brands the pages that the gateway shows to shoppers.
type Pages struct {
	// Language is the language of every page. Default: the browser's.
	Language string `yaml:"language"`
	// Title is the shop's name. Default none.
	Title string `yaml:"title"`
	// Logo and Stylesheet are URLs. Default none.
	Logo       string `yaml:"logo"`
	Stylesheet string `yaml:"stylesheet"`
	// Home is where the link back to the shop leads. Default /.
	Home string `yaml:"home"`
	// TemplateFile is the HTML around each page. Default: the built-in one.
	TemplateFile string `yaml:"template"`
	// Wording replaces texts, or adds a language. Its keys are language tags.
	Wording map[string]Wording `yaml:"wording" max:"64"`

	// Template is what TemplateFile holds.
	Template Template
}

// maxPageFile bounds a template, which the whole crowd is sent, and a file of wording.
const maxPageFile = 256 << 10

func (p *Pages) Check(at *decode.Place, _ *Config) {
	checkPageURL(at.Key("logo"), "/logo.png", "data:image/")
	checkPageURL(at.Key("stylesheet"), "/brand.css")
	checkPageURL(at.Key("home"), "/shop")
	if file := at.Key("template"); file.Valid() {
		p.Template = readTemplate(file)
	}
	p.checkWording(at.Key("wording"))
	if language := at.Key("language"); language.Valid() && !at.Key("wording").Unread && !p.speaks(p.Language) {
		language.Errorf("there are no texts in %s; write en or zh, add the language under wording, or remove this to follow the browser", language.Display())
	}
}

// speaks reports whether there are texts for the tag, or for a tag that it is a longer form of.
func (p *Pages) speaks(tag string) bool {
	known := append(slices.Collect(maps.Keys(p.Wording)), "en", "zh")
	return slices.ContainsFunc(known, func(language string) bool { return wording.Covers(language, tag) })
}

func (p *Pages) checkWording(at *decode.Place) {
	if len(p.Wording) == 0 {
		return
	}
	isTag := regexp.MustCompile(`^[A-Za-z]{2,3}(-[A-Za-z]{4})?(-[A-Za-z]{2}|-[0-9]{3})?$`).MatchString
	english, seen := wording.English(), map[string]bool{}
	for _, tag := range slices.Sorted(maps.Keys(p.Wording)) {
		entry, lower := at.Key(tag), strings.ToLower(tag)
		switch {
		case !isTag(tag):
			entry.KeyErrorf("is not a language; write a tag such as en, de or zh-TW, with its texts or their file under it")
		case seen[lower]:
			entry.KeyErrorf("is there twice, in different letter case; keep one")
		case !entry.HasError && !wording.Covers("en", tag) && !wording.Covers("zh", tag):
			if missing := p.missingTexts(tag, english); len(missing) > 0 {
				entry.Warnf("lacks %d of the %d texts, such as %s, so shoppers read those in English; add them", len(missing), len(english), missing[0])
			}
		}
		seen[lower] = true
	}
}

func (p *Pages) missingTexts(tag string, english wording.Texts) []string {
	missing := maps.Clone(english)
	for language, texts := range p.Wording {
		if wording.Covers(language, tag) {
			maps.DeleteFunc(missing, func(key, _ string) bool { return texts[key] != "" })
		}
	}
	return slices.Sorted(maps.Keys(missing))
}

// checkPageURL allows no relative URL, since a page may be shown at any address of the shop.
func checkPageURL(at *decode.Place, example string, otherStarts ...string) {
	if !at.Valid() {
		return
	}
	u, err := url.Parse(at.Text)
	isWeb := err == nil && (u.Scheme == "http" || u.Scheme == "https") && u.Host != ""
	isPath := err == nil && strings.HasPrefix(at.Text, "/")
	if !isWeb && !isPath && !slices.ContainsFunc(otherStarts, func(start string) bool { return strings.HasPrefix(at.Text, start) }) {
		at.Errorf("is not an address that a browser can open from every page; write a path on the shop, such as %s, or a URL that starts with https://", example)
	}
}

// readPageFile reads the file that a value names. It returns nil if it has reported a mistake.
func readPageFile(at *decode.Place) []byte {
	if strings.ContainsAny(at.Text, "<\n") {
		at.Errorf("must be the name of a file; save this text in one, beside the config")
		return nil
	}
	path := at.AbsolutePath(at.Text)
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		at.Errorf("%s is not a regular file; name one", path)
		return nil
	}
	var data []byte
	file, err := os.Open(path)
	if err == nil {
		defer file.Close()
		data, err = io.ReadAll(io.LimitReader(file, maxPageFile+1))
	}
	switch {
	case err != nil:
		at.Errorf("cannot be read: %v; a relative path starts from the config's folder", err)
	case len(data) > maxPageFile:
		at.Errorf("%s is larger than %dKB; link to images and styles, and do not include them", at.Text, maxPageFile>>10)
	default:
		return data
	}
	return nil
}

// readTemplate accepts a byte order mark and any line ends, as editors save them.
func readTemplate(at *decode.Place) Template {
	data := readPageFile(at)
	if data == nil {
		return nil
	}
	for i, line := range bytes.Split(data, []byte("\n")) {
		if !utf8.Valid(line) || bytes.IndexByte(line, 0) >= 0 {
			at.Errorf("%s:%d: this line is not UTF-8; save the file as UTF-8, and not as GBK or UTF-16", at.Text, i+1)
			return nil
		}
	}
	// Browsers read CRLF as LF in any case.
	template := ParseTemplate(strings.ReplaceAll(strings.TrimPrefix(string(data), "\ufeff"), "\r\n", "\n"))
	known, seen, line := []string{"head", "content", "brand", "language"}, map[string]bool{}, 1
	for _, piece := range template {
		line += strings.Count(piece.Text, "\n")
		switch name := piece.Param; {
		case name == "":
		case !slices.Contains(known, name):
			at.Errorf("%s:%d: unknown placeholder {%s}; %s In a script, write { %[3]s }", at.Text, line, name, asSentence(decode.Suggest(name, known)))
		case strings.HasSuffix(piece.Text, "{"), strings.HasSuffix(piece.Text, "$"):
			at.Errorf("%s:%d: write {%s} in single braces, with no $", at.Text, line, name)
		case seen[name] && (name == "head" || name == "content"):
			at.Errorf("%s:%d: {%s} is there twice; keep one", at.Text, line, name)
		}
		seen[piece.Param] = true
	}
	if !seen["head"] {
		at.Errorf("%s has no {head}; put it inside <head>, where it sets the title and the style", at.Text)
	}
	if !seen["content"] {
		at.Errorf("%s has no {content}; put it inside <body>, where the page's message goes", at.Text)
	}
	return template
}

func asSentence(text string) string {
	if strings.HasSuffix(text, "?") {
		return text
	}
	return text + "."
}

// Wording is an operator's texts in one language, by key. It is written as a mapping, or as the name of a file that has one.
type Wording map[string]string

func (w *Wording) DecodeYAML(at *decode.Place, n *yaml.Node) {
	if n.Kind != yaml.ScalarNode {
		at.Decode(n, (*texts)(w))
		return
	}
	if !at.ReadText(n) {
		return
	}
	data := readPageFile(at)
	if data == nil {
		return
	}
	file := at.Include(at.Text)
	file.EmptyHint = "it needs lines such as sold_out.heading: Sold out"
	problems, _ := errors.AsType[Problems](decode.Read(file, data, (*texts)(w), new(Config)))
	for _, problem := range problems {
		at.Errorf("%s", problem)
	}
}

// texts is a Wording that is written as a mapping.
type texts map[string]string

func (t texts) Check(at *decode.Place, _ *Config) {
	english := wording.English()
	for _, key := range slices.Sorted(maps.Keys(t)) {
		entry := at.Key(key)
		original, known := english[key]
		if !known {
			entry.KeyErrorf("is not the key of a text; %s", suggestText(key, english))
			continue
		}
		if entry.Valid() && strings.TrimSpace(t[key]) == "" {
			entry.Errorf("is empty; write a text, or remove the key to keep the built-in one")
		}
		allowed := ParseTemplate(original).names()
		for _, name := range ParseTemplate(t[key]).names() {
			if len(allowed) == 0 {
				entry.Errorf("this text has no placeholders; remove {%s}", name)
			} else if !slices.Contains(allowed, name) {
				entry.Errorf("unknown placeholder {%s}; %s", name, decode.Suggest(name, allowed))
			}
		}
	}
}

// suggestText prefers the keys that start with the unknown one, since it is easy to write only a reason.
func suggestText(key string, english wording.Texts) string {
	keys := slices.Sorted(maps.Keys(english))
	if longer := slices.DeleteFunc(slices.Clone(keys), func(k string) bool { return !strings.HasPrefix(k, key+".") }); len(longer) > 0 {
		return "write it out, as " + decode.JoinOr(longer)
	}
	return decode.Suggest(key, keys)
}
