package config

import (
	"encoding/binary"
	"strings"
	"testing"
	"unicode/utf16"
)

const typed = `ledger: {url: "sqlite:x.db"}
upstreams:
  shop: {servers: [http://shop], timeout: 90s}
sales:
  launch:
    starts: 2027-01-01T10:00:00+08:00
    items:
      "00123": {total: 1000}
routes:
  - match: {method: POST, path: /orders}
    upstream: shop
    order: {sale: launch, sku: "json:sku", outcome: http_status}
    buyer: ip
    filters: [stock_check, stock]
`

// What the decoder says of these mistakes.
const (
	notUTF8        = "the file is not plain UTF-8 text, but perhaps GBK, or UTF-16 with no byte order mark; save it as UTF-8, without control characters"
	fullWidth      = "has full-width characters; type it again with plain digits, letters and punctuation"
	fullWidthColon = "a full-width colon (：) does not end a key; write a plain : and a space"
)

func retyped(old, with string) string { return strings.Replace(typed, old, with, 1) }

func inUTF16(order binary.AppendByteOrder, text string) string {
	var saved []byte
	for _, unit := range utf16.Encode([]rune(text)) {
		saved = order.AppendUint16(saved, unit)
	}
	return string(saved)
}

func TestOtherSpellingsReadTheSame(t *testing.T) {
	want, _, err := Parse("f", []byte(typed), nil)
	if err != nil {
		t.Fatal(err)
	}
	for _, change := range [][2]string{
		{`"00123"`, "00123"}, {"1000", "1_000"}, {"90s", "1m 30s"}, {"90s", "1.5M"}, {"T10:00:00+08:00", " 10:00 +0800"},
		{"POST", "post"}, {"json:sku", "JSON:sku\u3000"}, {"stock]", "Stock]"}, {"upstream: shop", "upstream:\tshop"},
	} {
		if got, _, err := Parse("f", []byte(retyped(change[0], change[1])), nil); err != nil || described(got) != described(want) {
			t.Errorf("%q reads differently from %q: %v", change[1], change[0], err)
		}
	}
}

func TestWhatIsHardToSeeIsNamed(t *testing.T) {
	const invisible = "the name holds a control or invisible character; type it again"
	for _, c := range []struct{ text, want string }{
		{inUTF16(binary.LittleEndian, typed), notUTF8},
		{inUTF16(binary.BigEndian, typed), notUTF8},
		{"# \xc3\xeb\xc9\xb1\n" + typed, notUTF8}, // GBK
		{inUTF16(binary.LittleEndian, "\ufeff"+retyped("  shop", "\tshop")), "a tab indents this line; YAML needs spaces"},
		{retyped("00123", "\u200e00123"), invisible},
		{retyped("00123", "00\u00ad123"), invisible},
		{retyped("00123", "００１２３"), "has full-width letters or digits, which no plain ones match; type it again, unless the shop writes it so"},
		{retyped("1000", "１０００"), `"１０００" ` + fullWidth},
		{retyped("10:00:00", "10：00：00"), `"2027-01-01T10：00：00+08:00" ` + fullWidth},
		{retyped("check, ", "check，"), `"stock_check，stock" ` + fullWidth},
		{retyped("1000", "1,000"), "a comma ends a value inside {...}; write a number without one, as in 1000 or 1_000"},
	} {
		_, warnings, err := Parse("f", []byte(c.text), nil)
		got := Problems(warnings).Error()
		if err != nil {
			got = err.Error()
		}
		if !strings.Contains(got+"\n", ": "+c.want+"\n") {
			t.Errorf("got  %s\nwant %s", got, c.want)
		}
	}
}
