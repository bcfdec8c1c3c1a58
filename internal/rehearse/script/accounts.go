package script

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
)

// CookieColumn has the cookies of an account that is already signed in, as in a Cookie header.
const CookieColumn = "cookie"

// Accounts are the rows of a CSV file. Each column gives the placeholder of its name.
type Accounts struct {
	Columns []string
	Rows    []map[string]string
}

type csvRow struct {
	line  int
	cells []string
}

func (r csvRow) filled() (n int) {
	for _, cell := range r.cells {
		if strings.TrimSpace(cell) != "" {
			n++
		}
	}
	return n
}

// ReadAccounts takes CSV in UTF-8, with commas, semicolons or tabs. Its errors quote no value.
func ReadAccounts(text []byte) (*Accounts, error) {
	var rows []csvRow
	unixLines := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(text))
	for _, separator := range ",;\t" {
		if other := readRows(unixLines, separator); len(other) > 0 && (rows == nil || isBetter(other[0], rows[0])) {
			rows = other
		}
	}
	if len(rows) < 2 {
		return nil, errors.New("it has no accounts; write the names of the columns, such as email,password, and then one account on each line")
	}
	names, err := columnsOf(rows[0])
	if err != nil {
		return nil, err
	}
	a := &Accounts{Columns: slices.DeleteFunc(slices.Clone(names), func(name string) bool { return name == "" })}
	lines := map[string]int{}
	for _, row := range rows[1:] {
		account, err := accountOf(row, names)
		if err != nil {
			return nil, err
		}
		key := fmt.Sprint(account)
		if first, ok := lines[key]; ok {
			return nil, fmt.Errorf("line %d repeats line %d; give each visitor an account of their own", row.line, first)
		}
		lines[key] = row.line
		a.Rows = append(a.Rows, account)
	}
	return a, nil
}

// isBetter prefers the separator that splits the earliest line, since a password or a cookie may have any of them.
func isBetter(header, than csvRow) bool {
	if header.filled() > 1 && than.filled() > 1 && header.line != than.line {
		return header.line < than.line
	}
	return header.filled() > than.filled()
}

// readRows leaves out empty rows, and a title above a header of several columns.
func readRows(text string, separator rune) []csvRow {
	reader := csv.NewReader(strings.NewReader(text))
	reader.Comma, reader.FieldsPerRecord, reader.LazyQuotes, reader.TrimLeadingSpace = separator, -1, true, separator != '\t'
	var rows []csvRow
	for {
		cells, err := reader.Read()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil
		}
		line, _ := reader.FieldPos(0)
		if row := (csvRow{line, cells}); row.filled() > 0 {
			rows = append(rows, row)
		}
	}
	header := slices.IndexFunc(rows, func(r csvRow) bool { return r.filled() > 1 })
	if header > 0 && !slices.ContainsFunc(rows[header].cells, isValue) {
		return rows[header:]
	}
	return rows
}

func isValue(cell string) bool { return strings.ContainsAny(cell, "@=") }

func columnsOf(header csvRow) ([]string, error) {
	if slices.ContainsFunc(header.cells, isValue) {
		return nil, fmt.Errorf("line %d is an account; the first line must name the columns, such as email,password", header.line)
	}
	names := make([]string, len(header.cells))
	for i, cell := range header.cells {
		if strings.TrimSpace(cell) == "" {
			continue
		}
		name := Name(cell)
		switch Fold(cell) {
		case "email", "emailaddress", "mail":
			name = Email
		case "username":
			name = Username
		}
		if slices.Contains(names, name) {
			return nil, fmt.Errorf("line %d: column %d has the name of an earlier one; name each column once, in Latin letters", header.line, i+1)
		}
		names[i] = name
	}
	return names, nil
}

func accountOf(row csvRow, names []string) (map[string]string, error) {
	if len(row.cells) > len(names) && (csvRow{cells: row.cells[len(names):]}).filled() > 0 {
		return nil, fmt.Errorf("line %d has more values than there are columns; put double quotes around a value that has the separator", row.line)
	}
	account := map[string]string{}
	for i, name := range names {
		if name == "" {
			continue
		}
		if i >= len(row.cells) {
			return nil, fmt.Errorf("line %d has fewer values than there are columns; use one separator in the whole file", row.line)
		}
		account[name] = strings.TrimSpace(row.cells[i])
		if account[name] == "" && slices.Contains([]string{Email, Username, "password"}, name) { // another value would be sent in its place
			return nil, fmt.Errorf("line %d has no %s; fill it in, or remove that column", row.line, name)
		}
	}
	if cookies := account[CookieColumn]; cookies != "" {
		if _, err := http.ParseCookie(strings.TrimRight(cookies, "; ")); err != nil {
			return nil, fmt.Errorf("line %d: the cookies cannot be read; write them as in a Cookie header, name=value; name=value", row.line)
		}
	}
	return account, nil
}
