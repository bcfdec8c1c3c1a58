package lookup

import (
	"context"
	"database/sql"
	"fmt"
	"math/big"
	"time"

	"github.com/go-sql-driver/mysql"

	"github.com/stockgate/stockgate/internal/sqlurl"
)

func openMySQL(url string, timeout time.Duration) (*database, error) {
	config, err := sqlurl.MySQL(url)
	if err != nil {
		return nil, err
	}
	config.MultiStatements, config.InterpolateParams, config.ParseTime, config.ColumnsWithAlias = false, false, false, false
	// The server would go on with a statement whose client has hung up. MariaDB and MySQL name
	// the limit differently, and each skips the other's comment.
	config.Params["time_zone"] = fmt.Sprintf("'+00:00' /*M! , max_statement_time = %.3f */ /*!50708 , max_execution_time = %d */",
		timeout.Seconds(), timeout.Milliseconds())
	connector, err := mysql.NewConnector(config)
	if err != nil {
		return nil, err
	}
	const nothing = "(SELECT NULL FROM DUAL WHERE FALSE)"
	return &database{db: sql.OpenDB(connector), query: queryMySQL, placeholder: questionMark, emptyIn: "IN " + nothing, emptyNotIn: "NOT IN " + nothing}, nil
}

func queryMySQL(ctx context.Context, conn *sql.Conn, text string, args []string, t *table) error {
	tx, err := conn.BeginTx(ctx, &sql.TxOptions{ReadOnly: true})
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }() // if this fails, the connection is dropped
	values := make([]any, len(args))
	for i, arg := range args {
		values[i] = arg
	}
	result, err := tx.QueryContext(ctx, text, values...)
	if err != nil {
		return err
	}
	defer result.Close()
	types, err := result.ColumnTypes()
	if err != nil {
		return err
	}
	for _, column := range types {
		t.columns = append(t.columns, column.Name())
	}
	targets := make([]any, len(types))
	for result.Next() {
		row := make([]sql.NullString, len(types))
		for i := range row {
			targets[i] = &row[i]
		}
		if err := result.Scan(targets...); err != nil {
			return err
		}
		for i, column := range types {
			if row[i].Valid {
				row[i].String = mysqlText(row[i].String, column.DatabaseTypeName())
			}
		}
		if err := t.add(row); err != nil {
			return err
		}
	}
	return result.Err()
}

func mysqlText(text, columnType string) string {
	switch columnType {
	case "DECIMAL":
		return plainNumber(text)
	case "BIT":
		return new(big.Int).SetBytes([]byte(text)).String()
	case "FLOAT", "DOUBLE": // database/sql writes a million as 1e+06
		if number, ok := new(big.Float).SetString(text); ok {
			return number.Text('f', -1)
		}
	}
	return text
}
