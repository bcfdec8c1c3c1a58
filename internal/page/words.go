package page

import (
	"os"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/stockgate/stockgate/internal/page/wording"
)

// Words are the texts of one language.
type Words struct {
	// Language is the tag for the lang attribute.
	Language string
	name     string
	texts    wording.Texts
	// topics has the texts of refusals again, so that finding them builds no key.
	topics          map[string]topic
	rewordsMessages bool
}

// topic is the texts whose keys start alike.
type topic struct{ heading, text, message string }

func newWords(tag string, texts, english wording.Texts) *Words {
	w := &Words{Language: tag, name: strings.ToLower(tag), texts: texts, topics: map[string]topic{}}
	if w.name == "zh" {
		w.Language = "zh-Hans"
	}
	for key, heading := range texts {
		if name, ok := strings.CutSuffix(key, ".heading"); ok {
			w.topics[name] = topic{heading: heading, text: texts[name+".text"], message: texts[name+".message"]}
			w.rewordsMessages = w.rewordsMessages || texts[name+".message"] != english[name+".message"]
		}
	}
	return w
}

// RewordsMessages reports whether the message of any refusal differs from the built-in English one.
func (w *Words) RewordsMessages() bool { return w.rewordsMessages }

// Say returns the plain text that has the key, with each {placeholder} that values name filled in.
func (w *Words) Say(key string, values ...Value) string {
	text := w.texts[key]
	if !strings.Contains(text, "{") {
		return text
	}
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
