// Package refusal says why the gateway answers a request itself and does not forward it.
//
// It has the one list of reasons, which the config, the metrics, the stock rules and the replies all use.
// Start with Refusal, then Reason. Package reply writes a refusal as an HTTP response.
package refusal

import (
	"time"
)

// Refusal is the gateway's own answer to a request. The zero value refuses nothing.
type Refusal struct {
	Reason Reason
	// Message is plain English for an API client and the log. If it is empty, the reason's usual message is used.
	// A shopper reads the wording of the reason or of the Case instead.
	Message string
	// RetryAfter is zero where waiting does not help. With Busy it is the least wait, and a random time is added.
	RetryAfter time.Duration
	// CaptchaURL is where to solve the captcha, with CaptchaRequired. It is already percent-escaped.
	CaptchaURL string
	// RoomURL is where to wait in line, with Waiting. It is already percent-escaped.
	RoomURL string
	// Location is the ticket URL of a queued order, with InProgress.
	Location string
	// Starts is when the sale or its next wave starts, in Unix seconds. It is zero if that does not matter.
	Starts int64
	Case   Case
	// Overload is set if the request was shed.
	Overload Overload
	// Foreign marks a message that an embedding program or a protocol wrote. It is sent as it is, and may quote the request.
	Foreign bool
	// Banned marks a client on a deny list, whose connection is closed after the reply.
	Banned bool

	cause string
}

// New returns a refusal. An empty message stands for the reason's usual one.
func New(reason Reason, message string) Refusal {
	if message == "" {
		message = reason.describe().message
	}
	return Refusal{Reason: reason, Message: message}
}

// None lets the request go on.
func None() Refusal { return Refusal{} }

// Shed returns a refusal with the reason Busy, which records what was full.
func Shed(cause Overload) Refusal {
	return Refusal{Reason: Busy, Message: Busy.describe().message, Overload: cause}
}

// Failed returns a refusal with the reason Unavailable. The cause names the part that failed, as with Because.
func Failed(cause string) Refusal { return New(Unavailable, "").Because(cause) }

// Because returns the refusal with a cause, which the log shows and the buyer never sees. It must not quote the request.
func (f Refusal) Because(cause string) Refusal {
	f.cause = cause
	return f
}

// IsSet reports whether the request is refused.
func (f Refusal) IsSet() bool { return f.Reason != "" }

// After returns the refusal with a time to wait before trying again.
func (f Refusal) After(wait time.Duration) Refusal {
	f.RetryAfter = wait
	return f
}

// Text is the message for an API client.
func (f Refusal) Text() string {
	if f.Message != "" {
		return f.Message
	}
	return f.Reason.describe().message
}

// Cause is what the log may say beyond the reason, or "". The gateway's own messages never quote a request.
func (f Refusal) Cause() string {
	if f.cause != "" || f.Foreign || f.Message == f.Reason.describe().message {
		return f.cause
	}
	return f.Message
}
