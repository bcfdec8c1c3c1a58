package broker

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
)

func notSent(cause error) error { return fmt.Errorf("%w: %w", ErrNotSent, cause) }

func each(messages int, err error) []error { return slices.Repeat([]error{err}, messages) }

// reworded has another text than its cause.
type reworded struct {
	text  string
	cause error
}

func (e reworded) Error() string        { return e.text }
func (e reworded) Is(target error) bool { return errors.Is(e.cause, target) }

// redact removes the passwords, because a server may quote the command that it did not understand.
func (c *Client) redact(err error) error {
	if err == nil {
		return nil
	}
	text := strings.ReplaceAll(err.Error(), context.DeadlineExceeded.Error(), "no answer within "+c.config.Timeout.String())
	for _, password := range c.passwords() {
		if password != "" {
			text = strings.ReplaceAll(text, password, "[password]")
		}
	}
	return reworded{text, err}
}

func (c *Client) passwords() (all []string) {
	if u, err := url.Parse(c.config.URL); err == nil {
		password, _ := u.User.Password()
		all = append(all, password)
	}
	if c.config.SASL != nil {
		all = append(all, c.config.SASL.Password)
	}
	if c.config.Sentinel != nil {
		all = append(all, c.config.Sentinel.Password)
	}
	return all
}
