package learn

import (
	"regexp"
	"slices"

	"github.com/stockgate/stockgate/internal/rehearse/script"
)

// These match the names of fields, as script.Fold gives them.
var (
	passwordName    = regexp.MustCompile(`password|passwd|passphrase|passcode|passwort|pwd|pswd?|^(?:user|login|new)?(?:pass|pw)\d?$`)
	usernameName    = regexp.MustCompile(`^(?:user|username|userlogin|login|loginname|loginid|log|account|identifier|mobile|phone|telephone)$|username$`)
	phoneName       = regexp.MustCompile(`(?:phone|mobile|tel|fax)(?:number|no)?$`)
	bearerName      = regexp.MustCompile(`^(?:(?:access|auth|bearer|jwt)?token|jwt)$`)
	idempotencyName = regexp.MustCompile(`idempoten|requestid$`)
	idName          = regexp.MustCompile(`^(?:ids?|no|sn|number|key|ref|reference|uuid)$`)
	secretName      = regexp.MustCompile(`(?:token|nonce|secret|csrf|xsrf|jwt|signature|authorization|credentials?|sessid|sessionid|cvv2?|cvc2?|cvn|csc|cccid|` +
		`(?:api|access|private|session|form|order)key|(?:card|cc|account)(?:number|num|no)|(?:sms|verify|verification|security|auth|access|card)code)$`)
	// innerName is a key in JSON that leaves it to the key above to say what the value is.
	innerName  = regexp.MustCompile(`^(?:value|first|second|new|confirm|code|number)$`)
	secretWord = regexp.MustCompile(`^(?:key|sid|session|auth|sign|otp|pin|pan|iban|security|captcha)$`)
)

// These match values.
var (
	emailAddress = regexp.MustCompile(`^[\w.+'-]+@[A-Za-z0-9-]+(?:\.[A-Za-z0-9-]+)+$`)
	phoneNumber  = regexp.MustCompile(`^[\d ()+-]+$`)
	// choice is the value of a button that has the name of a sign-in's field.
	choice     = regexp.MustCompile(`(?i)^(?:log ?in|sign ?in|register|guest|submit)$`)
	cardNumber = regexp.MustCompile(`^\d{4}(?:[ -]\d{3,6}){2,4}$`)
	// opaque is text with no structure of its own.
	opaque    = regexp.MustCompile(`^[\w+=.:|~%*!$-][\w+/=.:|~%*!$-]*$`)
	tokenWord = regexp.MustCompile(`[\w-]+`)
)

// commonHeaders are the same in every request of a browser.
func commonHeaders() []string { return []string{"User-Agent", "Accept-Language"} }

// ownHeader matches the headers that a visitor writes by itself, or does without.
var ownHeader = regexp.MustCompile(`(?i)^(?:host|cookie|content-(?:length|disposition)|connection|keep-alive|transfer-encoding|accept-encoding|origin|referer|` +
	`cache-control|pragma|priority|te|dnt|range|upgrade-insecure-requests|alt-used|forwarded|traceparent|tracestate|baggage|sentry-trace|` +
	`user-agent|accept-language|(?:sec|if|proxy|stockgate|x-forwarded)-.*)$`)

func lastWord(name string) string {
	words := script.Words(name)
	if len(words) == 0 {
		return ""
	}
	return words[len(words)-1]
}

func isPasswordName(name string) bool { return passwordName.MatchString(script.Fold(name)) }

// isSecret also goes by the name, because a PIN looks like any number.
func isSecret(name, value string) bool {
	isNamed := secretName.MatchString(script.Fold(name)) || secretWord.MatchString(lastWord(name))
	return isNamed && len(value) >= 3 && !isSwitch(value) || cardNumber.MatchString(value)
}

// isSwitch reports whether the value is that of a checkbox, as in show_password=1.
func isSwitch(value string) bool {
	return slices.Contains([]string{"0", "1", "on", "off", "true", "false", "yes", "no", "null", "undefined"}, value)
}

// isPlainPath reports whether a JSON path is the same for every visitor.
func isPlainPath(path []string) bool { return !slices.ContainsFunc(path, script.IsToken) }
