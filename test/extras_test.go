//go:build all

package test

import (
	"encoding/json/jsontext"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"orderflow/internal/serve"
	"orderflow/internal/shop/compare"
	"orderflow/internal/shop/lab"
	"orderflow/internal/shop/saga"
	"orderflow/internal/stack/manifest"
	"orderflow/internal/stack/programs"
	"orderflow/internal/stack/servers"
	"orderflow/internal/testbed"
	"orderflow/kit"
	"orderflow/services/orders"
	"orderflow/shared/events"
)

var (
	prometheus = programs.Program{Name: "Prometheus", Executable: "promtool", Apt: "prometheus", Brew: "prometheus"}
	mailpit    = programs.Program{Name: "Mailpit", Executable: "mailpit", Conda: "mailpit", Brew: "mailpit"}
)

func TestTemporal(t *testing.T) {
	t.Parallel()
	testbed.Program(t, programs.Temporal)
	t.Run("scenarios", func(t *testing.T) { runScenarios(t, kit.Temporal, serve.Wiring{}) })
	for _, each := range saga.All {
		t.Run("truth of "+each.Name, func(t *testing.T) { tellsTheTruth(t, each, kit.Temporal) })
	}
	t.Run("warehouse", func(t *testing.T) { waitsForTheWarehouse(t, kit.Temporal) })
	t.Run("chaos", func(t *testing.T) { passesChaos(t, "--style", "temporal") })
	t.Run("clock", func(t *testing.T) { shipsWithASkewedClock(t, kit.Temporal, -20*time.Minute) })
	port := testbed.Servers(t).Ports.Next()
	spec, err := servers.Temporal(t.TempDir(), port)
	require.NoError(t, err)
	supervised(t, spec)
	t.Run("compose", func(t *testing.T) { runCompose(t, "temporal.env", servers.Loopback(port)) })
}

func TestScenariosElsewhere(t *testing.T) {
	t.Parallel()
	t.Run("cdc", func(t *testing.T) { runScenarios(t, kit.Choreography, serve.Wiring{Relay: "cdc"}) })
	t.Run("no broker", func(t *testing.T) { runScenarios(t, kit.Choreography, serve.Wiring{Transport: "postgres"}) })
}

func TestChaosElsewhere(t *testing.T) {
	t.Parallel()
	for _, flag := range []string{"--style=orchestration", "--relay=cdc", "--transport=postgres", "--saga=long"} {
		t.Run(flag, func(t *testing.T) { passesChaos(t, flag, "--replicas", "2") })
	}
}

func TestEachUnsafeVariantShowsItsDamage(t *testing.T) {
	t.Parallel()
	for name, damage := range map[string]string{
		"publish-before-commit": "no_such_order", "publish-after-commit": "stuck", "fire-and-forget": "stuck",
		"separate-transaction": "stuck", "no-dedup": "repeated", "two-phase-commit": "",
	} {
		t.Run(name, func(t *testing.T) {
			result := reported[lab.Result](t, "lab", name)
			require.NoError(t, result.Default.Err())
			require.Positive(t, result.Default.Outcomes["shipped"])
			if damage != "" {
				require.NotEmpty(t, result.Variant.Violations)
				require.EqualValues(t, damage, result.Variant.Violations[0].Kind)
				return
			}
			require.NoError(t, result.Variant.Err())
			require.Equal(t, 10, *result.Variant.Stalled)
			require.Zero(t, *result.Variant.PreparedLeft)
		})
	}
}

func TestLastWriteWinsGoesStaleWithNoFault(t *testing.T) {
	t.Parallel()
	result := reported[lab.Staleness](t, "lab", "out-of-order")
	require.Positive(t, result.Variant)
	require.Zero(t, result.Default)
}

func TestCompareWritesASelfContainedPage(t *testing.T) {
	t.Parallel()
	out := filepath.Join(t.TempDir(), "page.html")
	result := reported[compare.Result](t, "compare", "--no-temporal", "--rounds", "2", "--orders", "100", "--out", out,
		"--gateway-delay", "10ms", "--gateway-failures", "0", "--warehouse-delay", "10ms")
	extraMessages := result.Styles[1].Messages - result.Styles[0].Messages
	require.InDelta(t, 2, extraMessages, 0.4, "about two commands more for each order")
	require.Greater(t, result.Styles[1].Writes, result.Styles[0].Writes)
	require.Equal(t, "orchestrator", result.Styles[1].Outages[1].Down)
	require.Contains(t, result.Styles[1].Outages[1].Stalls, "charging")
	require.Equal(t, []string{"orders"}, result.Styles[0].Ask)
	require.Equal(t, []string{"orders", "inventory", "fraud", "warehouse"}, result.Other[0].Ask)
	require.Equal(t, []string{"orchestrator"}, result.Other[1].Ask)
	for i, rollout := range result.Deploy.Rollouts {
		require.Positive(t, rollout.Checked)
		require.Equal(t, i == 0, rollout.Unchecked > 0, "only choreography's obvious rollout does harm: %+v", rollout)
		require.True(t, i == 0 || rollout.Stuck+int(rollout.DeadLetters) == 0, "%+v", rollout)
	}
	record, err := os.ReadFile(strings.TrimSuffix(out, "html") + "md")
	require.NoError(t, err)
	require.Regexp(t, `(?s)^# .*## The workload.*takes 10ms.*\| latency p50, ms \|.*## When each style wins`,
		string(record))
	page, err := os.ReadFile(out)
	require.NoError(t, err)
	require.Equal(t, 2, strings.Count(string(page), `class="sequence"`))
	require.NotRegexp(t, `(src|href)=|url\(`, string(page))
}

func TestPrometheusFiresTheLagAlertAndClearsIt(t *testing.T) {
	t.Parallel()
	promtool, deploy := testbed.Program(t, prometheus), filepath.Join(testbed.Root(), "deploy")
	run(t, filepath.Join(deploy, "prometheus"), promtool, "test", "rules", "alerts_test.yml")

	s := shop{testbed.StartAlone(t, testbed.Options{Settings: serve.Settings{Wiring: serve.Wiring{Relay: "cdc"}}}), t}
	shipped, err := os.ReadFile(filepath.Join(deploy, "prometheus/prometheus.yml"))
	require.NoError(t, err)
	config := strings.Replace(string(shipped), "alerts.yml", filepath.Join(deploy, "prometheus/alerts.yml"), 1)
	dir, address := t.TempDir(), testbed.Address(t)
	for name, part := range s.Parts {
		config = strings.ReplaceAll(config, name+":8080", strings.TrimPrefix(part.URLs[0], "http://"))
	}
	require.NoError(t, os.WriteFile(filepath.Join(dir, "config.yml"), []byte(config), 0o600))
	server(t, "http://"+address+"/-/ready", filepath.Join(filepath.Dir(promtool), "prometheus"),
		"--config.file="+filepath.Join(dir, "config.yml"), "--storage.tsdb.path="+dir, "--web.listen-address="+address)
	yields := func(query string) bool {
		return strings.Contains(fetch(t, "http://"+address+"/api/v1/query?query="+url.QueryEscape(query)), `"value"`)
	}

	s.ships()
	dashboard, err := os.ReadFile(filepath.Join(deploy, "grafana/dashboards/orderflow.json"))
	require.NoError(t, err)
	require.True(t, jsontext.Value(dashboard).IsValid())
	for _, panel := range regexp.MustCompile(`"expr": "(.*?)"`).FindAllStringSubmatch(string(dashboard), -1) {
		testbed.Eventually(t, panel[1]+" has data", func() bool { return yields(panel[1]) })
	}
	const firing = `ALERTS{alertname="OrderflowOutboxLagging", alertstate="firing", service="orders"}`
	require.False(t, yields(`ALERTS`))
	s.fault(manifest.Stop, "broker")
	s.place("tok_ok", "book")
	testbed.Eventually(t, "the alert fires", func() bool { return yields(firing) })
	s.fault(manifest.Start, "broker")
	testbed.Eventually(t, "the alert clears", func() bool { return !yields(firing) })
}

func startMailpit(t *testing.T, flags ...string) (smtpAddress, webURL string) {
	smtp, web := testbed.Address(t), testbed.Address(t)
	server(t, "http://"+web+"/readyz", testbed.Program(t, mailpit), append(flags, "--smtp", smtp, "--listen", web,
		"--database", filepath.Join(t.TempDir(), "mail.db"), "--disable-version-check", "--smtp-disable-rdns")...)
	return smtp, "http://" + web
}

func TestMailpitGetsTheTextIntact(t *testing.T) {
	smtp, web := startMailpit(t)
	s := open(t, testbed.Options{SMTPURL: "smtp://" + smtp})
	request := saga.Ships.Request
	request.CustomerEmail = "zoë@example.com"
	request.ShippingAddress = "東京都 1-2-3, Straße 4, شارع ٥ 🏠\n.\nSubject: <b>not a header</b>"
	_, err := s.Place(t.Context(), request, "")
	require.NoError(t, err)
	testbed.Until(t, s.DB("notifications"), `SELECT count(sent_at) = 2 FROM emails`)

	search := fetch(t, web+"/api/v1/search?query=subject:shipped")
	found := decoded[struct{ Messages []struct{ ID string } }](t, []byte(search))
	require.Len(t, found.Messages, 1)
	mail := decoded[struct {
		Text string
		To   []struct{ Address string }
	}](t, []byte(fetch(t, web+"/api/v1/message/"+found.Messages[0].ID)))
	require.Contains(t, strings.ReplaceAll(mail.Text, "\r\n", "\n"), request.ShippingAddress)
	require.Equal(t, request.CustomerEmail, mail.To[0].Address)
}

func TestOtherLanguagesReadTheContractAndSpeakAMQP(t *testing.T) {
	s := open(t, testbed.Options{Stopped: []string{"billing"}})
	clients := filepath.Join(testbed.Root(), "test/node")
	for _, style := range kit.Styles {
		document := filepath.Join(t.TempDir(), "asyncapi.json")
		asyncAPI := succeeds(t, "flow", "--style", string(style), "--format", "asyncapi")
		require.NoError(t, os.WriteFile(document, []byte(asyncAPI), 0o600))
		require.Contains(t, run(t, clients, "node", "parse-asyncapi.js", document), "order.created")
	}
	// The client stands in for billing: it hears of the order, and declines it.
	id := run(t, clients, "node", "decline-an-order.js",
		s.Local.Settings.AMQPURL[0], s.Topology().Exchange, s.Parts["orders"].URLs[0], cleanOrder)
	s.ends(events.OrderID(strings.TrimSpace(id)), orders.Cancelled, "payment_declined")
}
