package ledger

import "database/sql"

// DB lets a test do what an operator with a SQL prompt could.
func (l *Ledger) DB() *sql.DB { return l.db }
