package servers

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"orderflow/internal/stack/programs"
	"orderflow/internal/stack/supervise"
	"orderflow/shared/broker"
)

// RabbitMQ is a private RabbitMQ node.
type RabbitMQ struct {
	Dir      string
	Password string
	// Node tells the nodes of a cluster apart. They share EpmdPort.
	Node                     string
	Port, DistPort, EpmdPort int
	// Settings are further lines of rabbitmq.conf.
	Settings []string

	bin string
}

// URL is the node's AMQP address.
func (r *RabbitMQ) URL() string {
	return fmt.Sprintf("amqp://orderflow:%s@%s/", r.Password, Loopback(r.Port))
}

// Prepare writes the node's configuration, and returns how to run Erlang's port mapper and the
// node. The mapper is ours to run, because one that the node started would outlive it.
func (r *RabbitMQ) Prepare() (epmd, node supervise.Spec, err error) {
	if r.bin, err = programs.RabbitMQ.Find(); err != nil {
		return epmd, node, err
	}
	config := append([]string{
		"listeners.tcp.1 = " + Loopback(r.Port), "default_user = orderflow", "default_pass = " + r.Password,
		"log.console = true", "log.console.level = warning", "log.console.use_colors = off", "log.file = false",
	}, r.Settings...)
	write := func(name, text string) error {
		return os.WriteFile(filepath.Join(r.Dir, name), []byte(text+"\n"), 0o600)
	}
	if err := errors.Join(
		os.MkdirAll(r.Dir, 0o700),
		write("rabbitmq.conf", strings.Join(config, "\n")),
		write("enabled_plugins", "[]."),
		write(".erlang.cookie", r.Password),
	); err != nil {
		return epmd, node, err
	}
	epmd = supervise.Spec{Name: "epmd", Ready: listening(r.EpmdPort), Command: func() *exec.Cmd {
		return r.command(context.Background(), "/bin/sh", "-c", "exec epmd") // the shell looks in the node's PATH
	}}
	node = supervise.Spec{Name: "broker", Ready: listening(r.Port), Command: func() *exec.Cmd {
		return r.command(context.Background(), filepath.Join(r.bin, "rabbitmq-server"))
	}}
	// After a write to a full disk the node lives on, but its Raft logs, and with them its users and queues, do not.
	node.Fatal = func(line string) bool { return strings.Contains(line, "enospc") }
	return epmd, node, nil
}

// Elect has every queue without a leader choose one. That loses nothing.
func (r *RabbitMQ) Elect(ctx context.Context) error {
	_, err := r.Control(ctx, "eval", broker.Election)
	return err
}

// Control runs rabbitmqctl against the node.
func (r *RabbitMQ) Control(ctx context.Context, args ...string) (string, error) {
	cmd := r.command(ctx, filepath.Join(r.bin, "rabbitmqctl"), append([]string{"--quiet"}, args...)...)
	output, err := cmd.CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("rabbitmqctl %s: %w\n%s", args[0], err, output)
	}
	return string(output), nil
}

func (r *RabbitMQ) command(ctx context.Context, program string, args ...string) *exec.Cmd {
	const loopbackOnly = "-kernel inet_dist_use_interface {127,0,0,1} -start_epmd false"
	in := func(name string) string { return filepath.Join(r.Dir, name) }
	// Homebrew keeps RabbitMQ's Erlang off PATH, in a folder beside its own, such as erlang@27.
	homebrewErlangs, _ := filepath.Glob(filepath.Join(r.bin, "..", "..", "erlang*", "bin"))
	slices.Reverse(homebrewErlangs)
	path := append([]string{r.bin, os.Getenv("PATH")}, homebrewErlangs...)
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir = r.Dir
	cmd.Env = Environment([]string{"RABBITMQ_", "ERL_", "ORDERFLOW_", "NOTIFY_SOCKET", "XDG_"},
		"HOME="+r.Dir, "PATH="+strings.Join(path, ":"), "LC_ALL=C.UTF-8",
		"ERL_EPMD_ADDRESS=127.0.0.1", "ERL_EPMD_PORT="+strconv.Itoa(r.EpmdPort), "ERL_CRASH_DUMP_SECONDS=0",
		"RABBITMQ_NODENAME="+cmp.Or(r.Node, "orderflow")+"@localhost", "RABBITMQ_DIST_PORT="+strconv.Itoa(r.DistPort),
		"RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS="+loopbackOnly, "RABBITMQ_CTL_ERL_ARGS="+loopbackOnly,
		"RABBITMQ_SCHEDULER_BIND_TYPE=u", // it shares its cores with everything else
		"RABBITMQ_CONFIG_FILE="+in("rabbitmq.conf"), "RABBITMQ_CONFIG_FILES="+in("conf.d"),
		"RABBITMQ_ADVANCED_CONFIG_FILE="+in("advanced.config"),
		"RABBITMQ_CONF_ENV_FILE="+in("rabbitmq-env.conf"), "RABBITMQ_ENABLED_PLUGINS_FILE="+in("enabled_plugins"),
		"RABBITMQ_MNESIA_BASE="+in("data"), "RABBITMQ_LOG_BASE="+in("log"))
	return cmd
}
