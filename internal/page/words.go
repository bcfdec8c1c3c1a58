package page

import (
	"bytes"
	"maps"
	"os"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/valyala/fasthttp"

	"github.com/stockgate/stockgate/internal/config"
	"github.com/stockgate/stockgate/internal/page/wording"
	"github.com/stockgate/stockgate/internal/request/strict"
)

// Words are the texts of one language.
type Words struct {
	// Language is the tag for the lang attribute.
	Language string
	name     string
	texts    wording.Texts
}

// Say returns the plain text that has the key, with each {placeholder} that values name filled in.
func (w *Words) Say(key string, values ...Value) string {
	text := w.texts[key]
	for _, value := range values {
		text = strings.ReplaceAll(text, "{"+value.Name+"}", value.Text)
	}
	return text
}

// Fill replaces each ${name} in markup with the value of that name, or else with the text that has that key.
// Both are escaped, for text or for a quoted attribute.
func (w *Words) Fill(markup Markup, values ...Value) Markup {
	return Markup(os.Expand(string(markup), func(name string) string {
		for _, value := range values {
			if value.Name == name {
				return string(AppendText(nil, value.Text))
			}
		}
		return string(AppendText(nil, w.Say(name, values...)))
	}))
}

// AppendText escapes for HTML and XML, in text or a quoted attribute. With backslashes and
// line breaks gone too, the text cannot end a quoted string in a script element.
func AppendText(dst []byte, text string) []byte {
	for _, c := range text {
		switch c {
		case '<':
			dst = append(dst, "&lt;"...)
		case '>':
			dst = append(dst, "&gt;"...)
		case '&', '"', '\'', '\\':
			dst = append(strconv.AppendInt(append(dst, "&#"...), int64(c), 10), ';')
		default:
			dst = utf8.AppendRune(dst, max(c, ' '))
		}
	}
	return dst
}

// maxLanguages bounds how much of Accept-Language is read.
const maxLanguages = 16

// languages are those that a browser may choose from. The first is for a browser that asks for none of them.
type languages []*Words

func newLanguages(c config.Pages) languages {
	builtIn := wording.BuiltIn()
	english := &Words{Language: "en", name: "en", texts: builtIn["en"]}
	chinese := &Words{Language: "zh-Hans", name: "zh", texts: maps.Clone(builtIn["en"])}
	maps.Copy(chinese.texts, builtIn["zh"])
	switch c.Language {
	case "en":
		return languages{english}
	case "zh":
		return languages{chinese}
	}
	return languages{english, chinese}
}

// choose returns the language that Accept-Language ranks best.
func (all languages) choose(header *fasthttp.RequestHeader) *Words {
	chosen, best, read := all[0], 0.0, 0
	if len(all) == 1 {
		return chosen
	}
	for entry := range bytes.SplitSeq(header.Peek(fasthttp.HeaderAcceptLanguage), []byte(",")) {
		if read++; read > maxLanguages {
			break
		}
		tag, weight, weighted := bytes.Cut(entry, []byte(";"))
		quality := 1.0
		if weighted {
			quality, _ = fasthttp.ParseUfloat(bytes.TrimPrefix(bytes.TrimSpace(weight), []byte("q="))) // nonsense counts for nothing
		}
		if words := all.find(bytes.TrimSpace(tag)); words != nil && quality > best {
			chosen, best = words, quality
		}
	}
	return chosen
}

// find shortens the tag until it names a language: zh-Hant-TW, zh-Hant, zh.
func (all languages) find(tag []byte) *Words {
	for ; len(tag) > 0; tag = tag[:max(0, bytes.LastIndexByte(tag, '-'))] {
		for _, words := range all {
			if strict.EqualFold(tag, words.name) {
				return words
			}
		}
	}
	return nil
}
