// Package e2e tests the real binary against real servers.
//
// It knows only what an operator, a buyer and a shop can see: the config file, the two listeners, the log and the exit
// code. The harness is in the harness_*_test.go files. Start with sale_test.go.
//
// Set STOCKGATE_E2E_BINARY to test a binary that is already built.
package e2e
