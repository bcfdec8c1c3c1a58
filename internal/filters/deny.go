package filters

import (
	"github.com/stockgate/stockgate/internal/refusal"
	"github.com/stockgate/stockgate/internal/request"
)

// deny refuses every request that reaches it.
type deny struct{}

func (deny) Check(r *request.Request) refusal.Refusal { return refusal.New(refusal.Denied, "") }
