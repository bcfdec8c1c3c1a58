// The page's language, and how it writes numbers and times. Texts are written in English where they are used, and
// chinese.js has their translations. A test checks that the two agree.
import { texts } from "./chinese.js";

const asked = [localStorage.getItem("language"), ...navigator.languages];
export const isChinese = /^zh/i.test(asked.find((tag) => /^(zh|en)\b/i.test(tag)));
export const locale = isChinese ? "zh-CN" : "en-GB";

export function switchLanguage() {
  localStorage.setItem("language", isChinese ? "en" : "zh");
  location.reload();
}

// phrase translates a text and gives its pieces, with each {name} replaced by a value: a text, a number or a node.
// English may have two forms, "one|many", which the number n chooses between.
export function phrase(english, values = {}) {
  const text = isChinese ? (texts[english] ?? english) : english.split("|").at(values.n === 1 ? 0 : -1);
  const shown = (value) => (typeof value === "number" ? count(value) : value);
  return text.split(/\{(\w+)\}/).map((piece, i) => (i % 2 ? shown(values[piece]) : piece));
}

export const t = (english, values) => phrase(english, values).join("");

export const count = new Intl.NumberFormat(locale, { maximumFractionDigits: 0 }).format;
export const compact = new Intl.NumberFormat(isChinese ? locale : "en", { notation: "compact", maximumSignificantDigits: 3 }).format;
export const percent = (n, of) => (!of ? "" : n > 0 && n < of / 1000 ? "<0.1%" : `${+((100 * n) / of).toFixed(n < of / 10 || n > of * 0.99 ? 1 : 0)}%`);
export const inOrder = new Intl.Collator(locale, { numeric: true }).compare;
export const listed = (names) => names.join(isChinese ? "、" : ", ");
export const sentences = (...all) => all.filter(Boolean).join(isChinese ? "" : " ");

function times(options) {
  const format = new Intl.DateTimeFormat(locale, options);
  return (time) => format.format(new Date(time));
}
const toTheSecond = { hour: "2-digit", minute: "2-digit", second: "2-digit", hourCycle: "h23" };
export const clock = times(toTheSecond);
export const moment = times({ month: "short", day: "numeric", ...toTheSecond });
export const fullTime = times({ year: "numeric", month: "short", day: "numeric", ...toTheSecond, timeZoneName: "short" });

export function duration(ms) {
  const whole = (size) => ({ n: Math.max(0, Math.floor(ms / size)) });
  if (ms >= 2 * 864e5) return t("{n} d", whole(864e5));
  if (ms >= 2 * 36e5) return t("{n} h", whole(36e5));
  return ms >= 2 * 6e4 ? t("{n} min", whole(6e4)) : t("{n} s", whole(1000));
}

// exactly is duration without rounding, for a period that figures were counted in.
export function exactly(seconds) {
  if (seconds % 60) return t("{n} s", { n: seconds });
  return seconds % 3600 ? t("{n} min", { n: seconds / 60 }) : t("{n} h", { n: seconds / 3600 });
}
