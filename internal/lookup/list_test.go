package lookup

import "testing"

func TestAListThatTheShopCouldReadDifferentlyIsRefused(t *testing.T) {
	l := &lookup{buyerLists: []string{"ids"}}
	for _, ids := range []string{`[]`, `[7, "8"]`, `7`, `[-1, 7.0]`, `["007", "a-b_c", "3f2504e0-4f89-11d3-9a0c-0305e82c3301"]`} {
		if err := l.checkLists(Params{"ids": ids}); err != nil {
			t.Errorf("%s: %v", ids, err)
		}
	}
	for _, ids := range []string{`[7.5]`, `[75e-1]`, `["7.0"]`, `[" 7"]`, `["+7"]`, `["0x7"]`, `["#7"]`, `["７"]`, `7,8`, `[true]`, `[""]`, `[7, null]`} {
		if l.checkLists(Params{"ids": ids}) == nil {
			t.Errorf("%s was let through", ids)
		}
	}
}
