package challenge

import (
	"testing"
	"time"
)

// FuzzToken checks that only a minted token opens, in its one spelling.
func FuzzToken(f *testing.F) {
	c := newPoW("human", 10, "s")
	keys, err := c.keys.All()
	wantErr(f, "the keys", err, nil)
	minted := mint(keys[0], id{1}, time.Date(2200, 1, 1, 0, 0, 0, 0, time.UTC), []byte("ana"))
	for _, seed := range []string{minted, minted + "=", "\n" + minted[1:]} {
		f.Add(seed, "ana")
	}
	f.Fuzz(func(t *testing.T, text, buyer string) {
		token, err := c.Open([]byte(text))
		if (err == nil) != (text == minted) || err == nil && token.IsBoundTo([]byte(buyer)) != (buyer == "ana") {
			t.Errorf("%q for %q gives %v", text, buyer, err)
		}
	})
}

// FuzzSolution starts from solutions to another secret's challenge, so none may earn a token.
func FuzzSolution(f *testing.F) {
	for _, seed := range []string{asJSON(solve(f, newPoW("human", 10, "other"))), `{"challenge":{"parameters":null},"solution":{}}`, "e30="} {
		f.Add(seed)
	}
	c := newPoW("human", 10, "s")
	f.Fuzz(func(t *testing.T, response string) {
		if _, err := redeem(t, c, response); err == nil {
			t.Errorf("%q earned a token", response)
		}
	})
}
