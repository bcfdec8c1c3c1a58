package broker

import "context"

// within returns when ctx ends, even if call goes on. A result that comes after that is passed to late, if late is set.
func within[T any](ctx context.Context, call func() (T, error), late func(T)) (none T, _ error) {
	type result struct {
		value T
		err   error
	}
	done := make(chan result)
	go func() {
		value, err := call()
		select {
		case done <- result{value, err}:
		case <-ctx.Done():
			if err == nil && late != nil {
				late(value)
			}
		}
	}()
	select {
	case r := <-done:
		return r.value, r.err
	case <-ctx.Done():
		return none, ctx.Err()
	}
}
