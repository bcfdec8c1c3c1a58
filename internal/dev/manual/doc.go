// Package manual has only tests. They hold the READMEs and docs/ to the code: examples load, keys are listed, links lead somewhere.
package manual
