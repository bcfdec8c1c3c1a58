package strict

import (
	"strings"
	"testing"
)

func TestLookalike(t *testing.T) {
	seen := map[string]string{}
	for _, group := range [][]string{
		{"1001", "01001", "1001.0", "1001.", " 1001", "1001\u00a0", "+1001", "1.001E3", ".1001e+4", "0x3E9", "1_001", "１００１", "١٠٠١", "10\u200b01", "1000.99999999999999999"},
		{"Tee-Red", "TEE-RED ", "tée-red", "ｔee-red"},
		{"strasse", "STRAẞE", "ſtraße"},
		{"0", "000", "0.0"},
		{"1001.5", "01001.50"},
		{"9007199254740993", "09007199254740993"},
		{"9007199254740992"}, {"1001-red"}, {"1001-blue"}, {"10010"}, {"-1001"}, {"inf"}, {"1e999"}, {""},
	} {
		want := string(Lookalike([]byte("kept "), []byte(group[0])))
		if other, ok := seen[want]; ok || !strings.HasPrefix(want, "kept ") {
			t.Errorf("%q gives %q, like %q", group[0], want, other)
		}
		seen[want] = group[0]
		for _, sku := range group {
			if got := string(Lookalike([]byte("kept "), []byte(sku))); got != want {
				t.Errorf("%q gives %q, want %q", sku, got, want)
			}
		}
	}
}

func TestLeadingInteger(t *testing.T) {
	for sku, want := range map[string]string{
		"1001abc": "1001", " +01001 x": "1001", "1001.9": "1001", "1.001e3x": "1001", "1001e": "1001", "tee": "", "": "", ".": "",
		"9007199254740993x": "9007199254740993",
	} {
		if got := string(LeadingInteger([]byte("kept "), []byte(sku))); got != "kept "+want {
			t.Errorf("%q gives %q, want %q", sku, got, want)
		}
	}
}
