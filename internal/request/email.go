package request

import (
	"bytes"
	"slices"
)

// canonicalEmail gives one spelling to the addresses that reach one mailbox. It does not change its argument.
func canonicalEmail(address []byte) []byte {
	address = bytes.ToLower(bytes.TrimSpace(address))
	at := bytes.LastIndexByte(address, '@')
	if at < 0 {
		return address
	}
	mailbox, domain := address[:at], bytes.TrimRight(address[at+1:], ".")
	if tag := bytes.IndexByte(mailbox, '+'); tag > 0 {
		mailbox = mailbox[:tag]
	}
	if string(domain) == "gmail.com" || string(domain) == "googlemail.com" {
		mailbox, domain = bytes.ReplaceAll(mailbox, []byte("."), nil), []byte("gmail.com")
	}
	return slices.Concat(mailbox, []byte("@"), domain)
}
