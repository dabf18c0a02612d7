package test

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/compose-spec/compose-go/v2/cli"
	"github.com/compose-spec/compose-go/v2/types"
	"github.com/stretchr/testify/require"

	"orderflow/internal/inspect/status"
	"orderflow/internal/stack"
	"orderflow/internal/stack/manifest"
	"orderflow/internal/stack/servers"
	"orderflow/internal/testbed"
	"orderflow/services/orders"
)

func loadCompose(t *testing.T, names ...string) *types.Project {
	var envFiles []string
	for _, name := range slices.DeleteFunc(names, func(name string) bool { return name == "" }) {
		envFiles = append(envFiles, filepath.Join(testbed.Root(), "deploy/compose", name))
	}
	options, err := cli.NewProjectOptions([]string{filepath.Join(testbed.Root(), "compose.yaml")},
		cli.WithEnvFiles(envFiles...), cli.WithDotEnv, cli.WithDefaultProfiles())
	require.NoError(t, err)
	project, err := options.LoadProject(t.Context())
	require.NoError(t, err)
	return project
}

func TestComposeIsPinnedAndOnLoopback(t *testing.T) {
	project := loadCompose(t, "observability.env")
	require.Subset(t, project.ServiceNames(), []string{"prometheus", "grafana", "jaeger"})
	for name, svc := range project.AllServices() {
		if svc.Build == nil {
			require.Regexp(t, `:v?\d+\.\d+`, svc.Image)
		}
		for _, port := range svc.Ports {
			require.Equal(t, "127.0.0.1", port.HostIP, name)
		}
	}
}

func TestComposeEnvFilesAddUpUnderOneName(t *testing.T) {
	for _, files := range [][]string{{"temporal.env", "observability.env"}, {"observability.env", "temporal.env"}} {
		project := loadCompose(t, files...)
		require.Subset(t, project.ServiceNames(), []string{"temporal", "orchestrator", "grafana"})
		require.Equal(t, loadCompose(t).Name, project.Name)
		require.Equal(t, "orderflow-temporal_postgres", project.Volumes["postgres"].Name, "the data stays where it was")
	}
}

func TestCompose(t *testing.T) {
	t.Parallel()
	t.Run("choreography", func(t *testing.T) { runCompose(t, "", "") })
	t.Run("orchestration", func(t *testing.T) { runCompose(t, "orchestration.env", "") })
}

// runCompose runs our containers' commands with their environments. Only addresses are rewritten.
func runCompose(t *testing.T, envFile, temporalAddress string) {
	t.Parallel()
	project, shared, prefix := loadCompose(t, envFile), testbed.Servers(t), testbed.Name()
	mailAddress := testbed.Address(t)
	var mail mailServer
	mail.listen(t, mailAddress)

	_, err := shared.RabbitMQ.Control(t.Context(), "eval", `rabbit_vhost:add(<<"`+prefix+`">>, <<"test">>), `+
		`rabbit_auth_backend_internal:set_permissions(<<"orderflow">>, <<"`+prefix+`">>, `+
		`<<".*">>, <<".*">>, <<".*">>, <<"test">>).`)
	require.NoError(t, err)
	rewrites := []string{"mailpit:1025", mailAddress, "temporal:7233", temporalAddress}
	// An address inside the network and its published port become the same real one.
	rewrite := func(format, service, inside, real string) {
		published := "127.0.0.1:" + project.Services[service].Ports[0].Published
		rewrites = append(rewrites,
			strings.Replace(format, "HOST", service+":"+inside, 1), real,
			strings.Replace(format, "HOST", published, 1), real)
	}
	rewrite("amqp://orderflow:orderflow@HOST/", "rabbitmq", "5672", shared.Settings.AMQPURL[0]+prefix)
	script, err := os.ReadFile(project.Services["postgres"].Volumes[1].Source)
	require.NoError(t, err)
	for _, created := range regexp.MustCompile(`CREATE DATABASE (\w+);`).FindAllStringSubmatch(string(script), -1) {
		require.NoError(t, servers.CreateDatabases(t.Context(), shared.PostgresURL, prefix+created[1]))
		rewrite("postgres://orderflow:orderflow@HOST/"+created[1]+"?sslmode=disable", "postgres", "5432",
			servers.DatabaseURL(shared.PostgresURL, prefix+created[1]))
	}
	addresses := map[string]string{}
	for name, svc := range project.Services {
		if svc.Build != nil {
			addresses[name] = testbed.Address(t)
			rewrite("HOST", name, "8080", addresses[name])
		}
	}
	here := strings.NewReplacer(rewrites...)
	stackFolder := func(text string) string {
		dir := t.TempDir()
		require.NoError(t, os.WriteFile(manifest.Path(dir), []byte(here.Replace(text)), 0o600))
		return dir
	}
	dirs := []string{stackFolder(project.Configs["stack"].Content)}

	for name, address := range addresses {
		svc := project.Services[name]
		mounted := filepath.Dir(project.Services["console"].Configs[0].Target)
		local := strings.NewReplacer("0.0.0.0:8080", address, mounted, dirs[0])
		var environment []string
		for variable, value := range svc.Environment {
			environment = append(environment, variable+"="+local.Replace(here.Replace(*value)))
		}
		supervised(t, stack.Child(testbed.Binary(t), name, "http://"+address, svc.Command, environment...))
		check := stack.Child(testbed.Binary(t), name, "", svc.HealthCheck.Test[2:], environment...)
		require.NoError(t, check.Command().Run(), "the health check of %s", name)
	}
	if envFile == "" {
		fromHost, err := os.ReadFile(manifest.Path(filepath.Join(testbed.Root(), "deploy/compose")))
		require.NoError(t, err)
		dirs = append(dirs, stackFolder(string(fromHost)))
	}
	for _, dir := range dirs {
		require.Equal(t, orders.Shipped, reported[orders.Order](t, "--dir", dir, "order", "place", "--wait").Status)
		succeeds(t, "--dir", dir, "audit", "--wait", "60s")
		require.True(t, reported[status.Stack](t, "--dir", dir, "status").Ready)
	}
	testbed.Eventually(t, "the e-mails arrive", func() bool { return mail.received.Load() == int64(2*len(dirs)) })
	_, err = tryFetch("http://" + addresses["console"] + "/orders")
	require.ErrorContains(t, err, "401")
	require.Contains(t, fetch(t, "http://any:local-token@"+addresses["console"]+"/orders"), "shipped")
}
