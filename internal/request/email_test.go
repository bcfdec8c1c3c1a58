package request

import "testing"

func TestTheVariantsOfAnAddressHaveOneSpelling(t *testing.T) {
	for address, want := range map[string]string{
		" Ana.Lee+2@GoogleMail.com\t": "analee@gmail.com",
		"a.n.a.lee+a+b@gmail.com.":    "analee@gmail.com",
		"Ana.Lee+shop@example.com":    "ana.lee@example.com",
		"ana.lee@gmail.com.example":   "ana.lee@gmail.com.example",
		"+4930123@example.com":        "+4930123@example.com",
		"ÄNA+1@例子.cn":                 "äna@例子.cn",
		"Customer+1.2":                "customer+1.2",
		" ":                           "",
	} {
		given := []byte(address)
		if got := string(canonicalEmail(given)); got != want || string(given) != address {
			t.Errorf("%q gave %q and became %q; want %q", address, got, given, want)
		}
	}
}

func FuzzCanonicalEmail(f *testing.F) {
	f.Add("Ana.Lee+2@googlemail.com")
	f.Fuzz(func(t *testing.T, mailbox string) {
		plain, tagged := "a"+mailbox+"@example.com", "A"+mailbox+"+2@Example.com"
		if a, b := canonicalEmail([]byte(plain)), canonicalEmail([]byte(tagged)); string(a) != string(b) {
			t.Errorf("%q and %q are two buyers: %q and %q", plain, tagged, a, b)
		}
	})
}
