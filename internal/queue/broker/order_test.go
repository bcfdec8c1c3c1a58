package broker

import (
	"strings"
	"testing"
)

func TestABodyThatIsNotTextKeepsItsBytes(t *testing.T) {
	m := Order{HoldID: "h", Body: []byte{0x1f, 0x8b, 0xff}}.Message()
	if body := string(m.Body); m.ID != "h" || m.Key != "h" || !strings.Contains(body, `"body_base64":"H4v/"`) || strings.Contains(body, `"body"`) {
		t.Errorf("got %q, %q, %s", m.ID, m.Key, body)
	}
}
