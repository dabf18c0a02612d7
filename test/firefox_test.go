//go:build all

package test

import (
	"bufio"
	"context"
	"encoding/json/v2"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"orderflow/internal/stack/programs"
	"orderflow/internal/stack/supervise"
	"orderflow/internal/testbed"
)

var firefox = programs.Program{
	Name: "Firefox", Executable: "firefox-esr", Apt: "firefox-esr", Brew: "firefox@esr", SystemWide: true,
}

// startFirefox returns a function that sends one command of Firefox's Marionette protocol.
func startFirefox(t *testing.T) func(command, parameters string) string {
	address, profile, program := testbed.Address(t), t.TempDir(), testbed.Program(t, firefox)
	_, port, _ := net.SplitHostPort(address)
	// With a proxy that is not there, it reaches loopback only.
	require.NoError(t, os.WriteFile(filepath.Join(profile, "user.js"), fmt.Appendf(nil, `
		user_pref("marionette.port", %s); user_pref("network.proxy.type", 1);
		user_pref("network.proxy.socks", "127.0.0.1"); user_pref("network.proxy.socks_port", 9);`, port), 0o600))
	var conn net.Conn
	supervised(t, supervise.Spec{
		Name: "firefox",
		Command: func() *exec.Cmd {
			cmd := exec.Command(program, "--headless", "--marionette", "--no-remote", "--profile", profile)
			cmd.Env = append(os.Environ(), "HOME="+profile)
			return cmd
		},
		Ready: func(context.Context, int) (err error) { conn, err = net.Dial("tcp", address); return err },
	})
	answers := bufio.NewReader(conn)
	read := func() string {
		var length int
		_, err := fmt.Fscanf(answers, "%d:", &length)
		require.NoError(t, err)
		answer := make([]byte, length)
		_, err = io.ReadFull(answers, answer)
		require.NoError(t, err)
		return string(answer)
	}
	read() // its greeting
	return func(command, parameters string) string {
		packet := fmt.Sprintf(`[0, 1, "WebDriver:%s", %s]`, command, parameters)
		_, err := fmt.Fprintf(conn, "%d:%s", len(packet), packet)
		require.NoError(t, err)
		return read()
	}
}

func TestConsoleInFirefox(t *testing.T) {
	s := open(t, testbed.Options{Console: true})
	send := startFirefox(t)
	send("NewSession", `{}`)
	send("Navigate", fmt.Sprintf(`{"url": %q}`, s.Local.Manifest.ConsoleURL))
	for _, condition := range []string{
		`$("#connection").textContent === "live"`,
		`$('[value="ships"]').click(), true`,
		`$("#caption").textContent.includes("order.created → billing")`,
		`$("#caption-link").click(), true`,
		`$("#status").textContent.includes("shipped")`,
		`$("#forward").click(), !$('` + shownStep + `').textContent.includes("Step 1 ")`,
	} {
		script, _ := json.Marshal(`const $ = (selector) => document.querySelector(selector); return ` + condition)
		testbed.Eventually(t, condition, func() bool {
			return send("ExecuteScript", `{"script": `+string(script)+`}`) == `[1,1,null,{"value":true}]`
		})
	}
}
