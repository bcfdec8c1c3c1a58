package gateway

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/stockgate/stockgate/internal/fleet"
)

// captchaAlarms gives one alarm for all the captchas whose provider keeps failing.
func (p *snapshot) captchaAlarms() []fleet.Alarm {
	var problems []string
	for _, name := range slices.Sorted(maps.Keys(p.captchas)) {
		c := p.captchas[name]
		if err := c.Problem(); err != nil {
			problems = append(problems, fmt.Sprintf("New visitors cannot pass the captcha %s, because %s keeps failing: %v.", name, c.Config.Provider, err))
		}
	}
	if len(problems) == 0 {
		return nil
	}
	return []fleet.Alarm{{Kind: "captcha_failing", Message: strings.Join(problems, " ")}}
}
