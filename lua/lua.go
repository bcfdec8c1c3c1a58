// Package lua holds the scripts that the gateway runs in Redis. Each file opens with its keys, arguments and
// reply, which are private to the gateway and may change in any release. Start at take.lua.
//
// Each redis.call names its key as KEYS[n], never through a variable: Alibaba Cloud's proxy refuses any other script.
package lua

import "embed"

//go:embed *.lua
var scripts embed.FS

// Source returns the text of a script by its file name. It panics if there is none.
func Source(file string) string {
	text, err := scripts.ReadFile(file)
	if err != nil {
		panic(err)
	}
	return string(text)
}
