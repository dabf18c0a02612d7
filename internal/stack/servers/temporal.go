package servers

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"

	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"

	"orderflow/internal/stack/programs"
	"orderflow/internal/stack/supervise"
	"orderflow/shared/activity"
)

// Temporal returns how to run Temporal's development server, with its database file in dir.
func Temporal(dir string, port int) (supervise.Spec, error) {
	bin, err := programs.Temporal.Find()
	if err != nil {
		return supervise.Spec{}, err
	}
	return supervise.Spec{
		Name: "temporal",
		Command: func() *exec.Cmd {
			cmd := exec.Command(filepath.Join(bin, "temporal"), "server", "start-dev",
				"--headless", "--log-level", "error",
				"--ip", "127.0.0.1", "--port", strconv.Itoa(port), "--db-filename", filepath.Join(dir, "temporal.db"),
				"--sqlite-pragma", "journal_mode=WAL", "--sqlite-pragma", "synchronous=FULL")
			cmd.Env = Environment([]string{"TEMPORAL_", "ORDERFLOW_"}, "HOME="+dir)
			return cmd
		},
		Ready: func(ctx context.Context, pid int) error {
			if err := listening(port)(ctx, pid); err != nil {
				return err
			}
			temporal, err := activity.Dial(Loopback(port))
			if err != nil {
				return err
			}
			defer temporal.Close()
			request := &workflowservice.DescribeNamespaceRequest{Namespace: client.DefaultNamespace}
			_, err = temporal.WorkflowService().DescribeNamespace(ctx, request)
			return err
		},
	}, os.MkdirAll(dir, 0o700)
}
