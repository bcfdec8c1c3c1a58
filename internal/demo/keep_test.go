package demo

import (
	"bufio"
	"context"
	"io"
	"os/exec"
	"strings"
	"testing"

	"github.com/stockgate/stockgate/internal/dev/testenv"
)

func TestThePrintedCommandsCancelResellAndPay(t *testing.T) {
	if _, err := exec.LookPath("curl"); err != nil {
		t.Skip("the commands need curl")
	}
	ctx, cancel := context.WithCancel(t.Context())
	reader, writer := io.Pipe()
	go func() { writer.CloseWithError(Run(ctx, Options{Stock: 2, Buyers: 20, Keep: true}, writer)) }()
	defer func() { cancel(); _, _ = io.Copy(io.Discard, reader) }()

	var commands []string
	var shopURL string
	for lines := bufio.NewScanner(reader); shopURL == "" && lines.Scan(); {
		if address, ok := strings.CutPrefix(lines.Text(), "export SHOP_URL="); ok {
			shopURL = address
		} else if strings.HasPrefix(lines.Text(), "curl ") {
			commands = append(commands, lines.Text())
		}
	}
	go func() { _, _ = io.Copy(io.Discard, reader) }()
	commands = append(commands, "curl "+shopURL+"/api/product")
	wants := []string{
		"201 Created", `"unpaid"`, "sold_out", `"cancelled"`, `"released"`, "201 Created", `"paid"`, `"sold"`, `"set_aside"`,
		`"oversold":0`, `"sku":"1003","left":5`,
	}
	if len(commands) != len(wants) {
		t.Fatalf("got the commands %q", commands)
	}
	for i, command := range commands {
		testenv.Eventually(t, command+" gives "+wants[i], func() bool {
			out, _ := exec.CommandContext(ctx, "sh", "-c", command+" --noproxy 127.0.0.1").Output()
			return strings.Contains(string(out), wants[i])
		})
	}
}
