package servers

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestHomebrewsVersionedErlangIsFound(t *testing.T) {
	opt := t.TempDir()
	for _, program := range []string{"rabbitmq/sbin/rabbitmq-server", "erlang@27/bin/epmd"} {
		path := filepath.Join(opt, program)
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
		require.NoError(t, os.WriteFile(path, []byte("#!/bin/sh\nprintf %s \"$0\""), 0o755))
	}
	t.Setenv("ORDERFLOW_PROGRAMS", filepath.Join(opt, "rabbitmq/sbin"))
	t.Setenv("PATH", t.TempDir())
	epmd, node, err := (&RabbitMQ{Dir: t.TempDir()}).Prepare()
	require.NoError(t, err)
	ran, err := epmd.Command().Output()
	require.NoError(t, err)
	require.Equal(t, filepath.Join(opt, "erlang@27/bin/epmd"), string(ran))

	require.True(t, node.Fatal("[error] <0.242.0>     exception exit: {{badmatch,{error,enospc}},"))
}
