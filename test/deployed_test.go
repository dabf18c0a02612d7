package test

import (
	"debug/buildinfo"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"orderflow/internal/stack"
	"orderflow/internal/stack/supervise"
	"orderflow/internal/testbed"
)

func statusOf(t *testing.T, method, url string, header http.Header) int {
	request, err := http.NewRequestWithContext(t.Context(), method, url,
		strings.NewReader(`{"name":"x","price_cents":1}`))
	require.NoError(t, err)
	request.Header = http.Header{"Content-Type": {"application/json"}}
	maps.Copy(request.Header, header)
	response, err := http.DefaultClient.Do(request)
	require.NoError(t, err)
	require.NoError(t, response.Body.Close())
	return response.StatusCode
}

func TestOnlyTheLocalSandboxOpensAdminRoutesAndNotToAProxy(t *testing.T) {
	s := open(t, testbed.Options{Console: true})
	address := testbed.Address(t)
	supervised(t, stack.Child(testbed.Binary(t), "orders", "http://"+address, []string{"serve", "orders",
		"--listen", address, "--database-url", s.Parts["orders"].DatabaseURL, "--namespace", s.Local.Settings.Namespace,
		"--amqp-url", s.Local.Settings.AMQPURL[0]}))
	require.Equal(t, 403, statusOf(t, "GET", "http://"+address+"/orders", nil))
	require.Equal(t, 403, statusOf(t, "PUT", "http://"+address+"/products/book", nil))
	require.Equal(t, 200, statusOf(t, "GET", "http://"+address+"/products", nil))

	for _, url := range []string{s.Parts["orders"].URLs[0], s.Local.Manifest.ConsoleURL} {
		require.Equal(t, 200, statusOf(t, "GET", url+"/orders", nil))
		require.Equal(t, 403, statusOf(t, "GET", url+"/orders", http.Header{"X-Forwarded-For": {"192.0.2.1"}}))
	}
	fails(t, 1, "needs --admin-token", s.on("serve", "console", "--listen", "127.0.0.1:0")...)
	fails(t, 2, "needs --admin-token", "serve", "gateway", "--database-url", s.Parts["gateway"].DatabaseURL)
}

func TestProcessIsNotReadyWhenAnotherAnswersOnItsPort(t *testing.T) {
	s := open(t, testbed.Options{})
	taken := s.Parts["orders"].URLs[0]
	second := &supervise.Process{Spec: stack.Child(testbed.Binary(t), "orders", taken, []string{"serve", "orders",
		"--listen", strings.TrimPrefix(taken, "http://"), "--database-url", s.Parts["orders"].DatabaseURL,
		"--namespace", s.Local.Settings.Namespace, "--amqp-url", s.Local.Settings.AMQPURL[0]})}
	defer second.Stop()
	require.ErrorContains(t, second.Start(t.Context()), "is taken")
}

func TestAuditAndStatusNameWhatIsMissing(t *testing.T) {
	s := open(t, testbed.Options{})
	for part, tables := range map[string][]string{
		"orders": {"orders"}, "billing": {"payments", "outbox", "inbox", "journal"},
		"fulfillment":   {"stock", "decisions"},
		"notifications": {"emails"}, "gateway": {"ledger"},
	} {
		for _, table := range tables {
			testbed.Exec(t, s.DB(part), `ALTER TABLE `+table+` RENAME TO gone`)
			fails(t, 1, `"`+table+`"`, s.on("audit")...)
			if table == "orders" {
				testbed.Eventually(t, "status shows the sweep's failure", func() bool {
					stdout, _, _ := command(t, s.on("status")...)
					return strings.Contains(stdout,
						`the job "sweep overdue orders" failed on its last run: pq: relation`)
				})
			}
			testbed.Exec(t, s.DB(part), `ALTER TABLE gone RENAME TO `+table)
		}
	}
	succeeds(t, s.on("audit")...)
}

func TestReleaseHasTheLicenceOfEveryLinkedModule(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	run(t, testbed.Root(), "scripts/licences.sh", dir)
	unlicensed, _ := os.ReadFile(filepath.Join(dir, "modules-without-a-licence-file.txt"))
	require.Equal(t, []string{"github.com/nexus-rpc/nexus-proto-annotations"}, strings.Fields(string(unlicensed)))
	built, err := buildinfo.ReadFile(testbed.Binary(t))
	require.NoError(t, err)
	for _, module := range built.Deps {
		if !strings.Contains(string(unlicensed), module.Path+"\n") {
			require.DirExists(t, filepath.Join(dir, module.Path))
		}
	}
	require.FileExists(t, filepath.Join(dir, "go", "LICENSE"))
}
