package explain

import (
	"bytes"
	"fmt"
	"regexp"

	"github.com/stockgate/stockgate/internal/config"
	"github.com/stockgate/stockgate/internal/request"
)

// Value formats a value and the source that it came from. A value that may be a credential, such as a session cookie,
// is hidden, because people paste reports into support tickets.
func Value(r *request.Request, value []byte, sources config.Sources) string {
	for i, source := range sources {
		if own, _ := request.NewSource(sources[i : i+1]).Known(r); !bytes.Equal(own, value) {
			continue
		}
		if source.JWT != nil {
			return fmt.Sprintf("%q from the claim %s of the token in %s", value, source.JWT.Claim, source.From)
		}
		if mayBeCredential(source.From) {
			return fmt.Sprintf("(%d bytes, hidden) from %s", len(value), source.From)
		}
		return fmt.Sprintf("%q from %s", value, source.From)
	}
	return fmt.Sprintf("(%d bytes, hidden)", len(value))
}

func mayBeCredential(from config.Origin) bool {
	return from.Kind == config.FromCookie || regexp.MustCompile(`(?i)auth|token|sess|sid\b|cookie|secret|passw|api.?key|nonce`).MatchString(from.Name)
}
