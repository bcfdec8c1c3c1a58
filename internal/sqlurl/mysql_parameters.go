package sqlurl

import (
	"fmt"
	"slices"
	"strings"
)

// isSessionVariable says whether MySQL could have a session variable of this name. The driver sends every parameter
// that it does not know as SET name = value. Those of JDBC and other clients would then fail each connection.
func isSessionVariable(name string) bool {
	switch name = strings.ToLower(name); name {
	case "autocommit", "identity", "profiling", "timestamp":
		return true
	case "auth_plugin", "connect_timeout", "connection_limit", "pool_timeout", "socket_timeout", "unix_socket", "use_unicode":
		return false
	}
	return strings.Contains(name, "_") && !strings.ContainsAny(name, "-%+~") && !strings.HasPrefix(name, "ssl")
}

func foreignParameter(names []string) error {
	slices.Sort(names)
	return fmt.Errorf("has parameters that neither the MySQL driver nor the server takes: %.40q; remove them, "+
		"and for TLS write tls=true, or tls=skip-verify to encrypt without verifying", names)
}
