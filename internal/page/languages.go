package page

import (
	"bytes"
	"maps"
	"slices"
	"strings"

	"github.com/valyala/fasthttp"

	"github.com/stockgate/stockgate/internal/config"
	"github.com/stockgate/stockgate/internal/page/wording"
	"github.com/stockgate/stockgate/internal/request/strict"
)

// maxLanguages bounds how much of Accept-Language is read.
const maxLanguages = 16

// languages are those that a browser may choose from. The first is for a browser that asks for none of them.
type languages []*Words

func newLanguages(c config.Pages) languages {
	builtIn := wording.BuiltIn()
	// A tag sorts before its longer forms, so zh-TW is laid over zh.
	own := slices.SortedFunc(maps.Keys(c.Wording), func(a, b string) int { return strings.Compare(strings.ToLower(a), strings.ToLower(b)) })
	tags := append([]string{"en", "zh"}, own...)
	if c.Language != "" {
		tags = []string{c.Language}
	}
	var all languages
	for _, tag := range tags {
		texts := maps.Clone(builtIn["en"])
		overlay := func(language string) {
			for _, name := range own {
				if wording.Covers(name, language) {
					maps.Copy(texts, c.Wording[name])
				}
			}
		}
		overlay("en")
		if wording.Covers("zh", tag) {
			maps.Copy(texts, builtIn["zh"])
		}
		overlay(tag)
		all = append(all, newWords(tag, texts, builtIn["en"]))
	}
	return all
}

// choose returns the language that Accept-Language ranks best.
func (all languages) choose(header *fasthttp.RequestHeader) *Words {
	chosen, best := all[0], 0.0
	if len(all) == 1 {
		return chosen
	}
	accepted := header.PeekCanonical([]byte(fasthttp.HeaderAcceptLanguage))
	for read := 0; len(accepted) > 0 && read < maxLanguages && best < 1; read++ {
		var entry []byte
		entry, accepted, _ = cut(accepted, ',')
		tag, weight, weighted := cut(entry, ';')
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

// find shortens the tag until it names a language: zh-Hant-TW, zh-Hant, zh. Failing that, de finds de-DE.
func (all languages) find(tag []byte) *Words {
	primary, _, _ := cut(tag, '-')
	for ; len(tag) > 0; tag = tag[:max(0, bytes.LastIndexByte(tag, '-'))] {
		for _, words := range all {
			if strict.EqualFold(tag, words.name) {
				return words
			}
		}
	}
	for _, words := range all {
		if language, _, _ := strings.Cut(words.name, "-"); strict.EqualFold(primary, language) {
			return words
		}
	}
	return nil
}

// cut is bytes.Cut for a few bytes, where a plain loop is faster. Every refusal runs it.
func cut(text []byte, separator byte) (before, after []byte, found bool) {
	if i := slices.Index(text, separator); i >= 0 {
		return text[:i], text[i+1:], true
	}
	return text, nil, false
}
