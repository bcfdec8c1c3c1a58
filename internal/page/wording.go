package page

import (
	"strconv"
	"strings"
)

// maxLanguages bounds how much of Accept-Language is read.
const maxLanguages = 16

// PrefersChinese reports whether Accept-Language ranks Chinese above English.
func PrefersChinese(accepted string) bool {
	chinese, best, read := false, 0.0, 0
	for entry := range strings.SplitSeq(accepted, ",") {
		if read++; read > maxLanguages {
			break
		}
		tag, weight, weighted := strings.Cut(entry, ";")
		quality := 1.0
		if weighted {
			quality, _ = strconv.ParseFloat(strings.TrimPrefix(strings.TrimSpace(weight), "q="), 64) // nonsense counts as 0
		}
		language, _, _ := strings.Cut(strings.ToLower(strings.TrimSpace(tag)), "-")
		if (language == "zh" || language == "en") && quality > best {
			chinese, best = language == "zh", quality
		}
	}
	return chinese
}

// wording gives the text for a placeholder of page.html.
func wording(key string) (en, zh string) {
	switch key {
	case "language":
		return "en", "zh-Hans"
	case "title":
		return "A quick check", "安全验证"
	case "why":
		return "This keeps the sale fair for everyone.", "为保证抢购公平，请先完成验证。"
	case "progress":
		return "Progress of the check", "验证进度"
	case "working":
		return "Checking your browser. There is nothing you need to do.", "正在验证您的浏览器，无需任何操作。"
	case "asking":
		return "Please complete the check to go on.", "请完成验证后继续。"
	case "done":
		return "All set. Taking you back…", "验证通过，正在返回…"
	case "busy":
		return "It is busy right now. Trying again in a moment…", "当前人数较多，稍后将自动重试…"
	case "failed":
		return "The check did not go through. Make sure you are online, then try again.", "验证未能完成，请检查网络后重试。"
	case "cookies":
		return "The check needs a cookie. Allow cookies for this site, then try again.", "验证需要使用 Cookie，请允许本站使用 Cookie 后重试。"
	case "bounced":
		return "You passed, but the shop keeps asking. Make sure you are signed in and allow cookies, then try again.",
			"验证已通过，但商店仍要求验证。请确认已登录并允许 Cookie，然后重试。"
	case "signin":
		return "Sign in to the shop first, then try again.", "请先登录商店，然后重试。"
	case "retry":
		return "Try again", "重试"
	case "noscript":
		return "The check needs JavaScript. Turn it on, then reload this page.", "验证需要 JavaScript，请启用后刷新本页。"
	}
	return "", ""
}
