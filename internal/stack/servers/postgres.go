package servers

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"

	"orderflow/internal/stack/programs"
	"orderflow/internal/stack/supervise"
)

// Postgres is a private PostgreSQL cluster.
type Postgres struct {
	Dir      string
	Port     int
	Password string
	// Settings are added to the command line, each as name=value.
	Settings []string
	// Disposable skips the sync of the freshly made cluster's files. The server still runs with fsync.
	Disposable bool

	bin  string
	as   *syscall.Credential
	home *os.File
}

// URL names the cluster's maintenance database.
func (p *Postgres) URL() string {
	return fmt.Sprintf("postgres://orderflow:%s@%s/postgres?sslmode=disable", p.Password, Loopback(p.Port))
}

// Prepare creates the cluster if it is new, and returns how to run it.
func (p *Postgres) Prepare(ctx context.Context) (supervise.Spec, error) {
	if err := os.MkdirAll(p.Dir, 0o700); err != nil {
		return supervise.Spec{}, err
	}
	err := p.leaveRoot()
	if err == nil {
		err = p.open(ctx)
	}
	args := []string{"-D", p.path("data"), "-p", strconv.Itoa(p.Port)}
	for _, setting := range append([]string{
		"listen_addresses=127.0.0.1", "unix_socket_directories=", "dynamic_shared_memory_type=mmap",
		"shared_buffers=256MB", "max_wal_size=4GB",
		"log_parameter_max_length=0", "log_error_verbosity=terse", // both would log customers' data
	}, p.Settings...) {
		args = append(args, "-c", setting)
	}
	return supervise.Spec{
		Name: "postgres", StopSignal: syscall.SIGINT, AbortSignal: syscall.SIGQUIT,
		Command: func() *exec.Cmd { return p.command(context.Background(), "postgres", args...) },
		Ready:   func(ctx context.Context, _ int) error { return CreateDatabases(ctx, p.URL()) },
	}, err
}

// leaveRoot picks the user to run as, since PostgreSQL refuses root.
func (p *Postgres) leaveRoot() (err error) {
	if os.Geteuid() != 0 {
		return nil
	}
	account, err := user.Lookup("postgres")
	if err != nil {
		if account, err = user.Lookup("nobody"); err != nil {
			return errors.New("PostgreSQL refuses to run as root, and there is no user postgres or nobody: " +
				"run as an ordinary user")
		}
	}
	uid, _ := strconv.Atoi(account.Uid) // numeric on Unix
	gid, _ := strconv.Atoi(account.Gid)
	p.as = &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}
	if p.home, err = os.Open(p.Dir); err != nil {
		return err
	}
	return p.handOver()
}

// handOver gives the folder to that user. A copy made by root belongs to root.
func (p *Postgres) handOver() error {
	if p.as == nil {
		return nil
	}
	return filepath.WalkDir(p.Dir, func(path string, _ fs.DirEntry, err error) error {
		return errors.Join(err, os.Lchown(path, int(p.as.Uid), int(p.as.Gid)))
	})
}

// path is a file in Dir as the server sees it. Another user may be unable to pass through Dir's
// parents, so it gets the folder as an open descriptor instead of our loosening their permissions.
func (p *Postgres) path(name string) string {
	if p.as != nil {
		return "/proc/self/fd/3/" + name
	}
	return filepath.Join(p.Dir, name)
}

func (p *Postgres) command(ctx context.Context, program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, filepath.Join(p.bin, program), args...)
	cmd.Dir, cmd.Env = "/", Environment([]string{"PG", "ORDERFLOW_"}, "LC_ALL=C")
	if p.as != nil {
		cmd.SysProcAttr, cmd.ExtraFiles = &syscall.SysProcAttr{Credential: p.as}, []*os.File{p.home}
	}
	return cmd
}

var majorVersion = regexp.MustCompile(`\d+`)

// open finds the programs that fit the stored data, or makes the cluster if there is none.
func (p *Postgres) open(ctx context.Context) (err error) {
	if p.bin, err = programs.PostgreSQL.Find(); err != nil {
		return err
	}
	stored, err := os.ReadFile(filepath.Join(p.Dir, "data", "PG_VERSION"))
	if errors.Is(err, fs.ErrNotExist) {
		return p.initialise(ctx)
	} else if err != nil {
		return err
	}
	needed := strings.TrimSpace(string(stored))
	var installed []string
	for _, p.bin = range programs.PostgreSQL.Installations() {
		version, _ := p.command(ctx, "postgres", "--version").Output() // one that cannot run does not fit
		installed = append(installed, majorVersion.FindString(string(version)))
		if installed[len(installed)-1] == needed {
			return nil
		}
	}
	return fmt.Errorf("the data in %s is from PostgreSQL %s, but the version installed is %s: "+
		"install PostgreSQL %[2]s, convert the data with pg_upgrade, or start afresh with another --dir",
		p.Dir, needed, strings.Join(installed, " and "))
}

// initialise builds the cluster aside and then renames it, so that a crash leaves no half of one.
func (p *Postgres) initialise(ctx context.Context) error {
	password, draft := filepath.Join(p.Dir, "password"), filepath.Join(p.Dir, "draft")
	defer os.Remove(password)
	err := errors.Join(os.RemoveAll(draft), os.WriteFile(password, []byte(p.Password), 0o600), p.handOver())
	if err != nil {
		return err
	}
	args := []string{
		"-D", p.path("draft"), "--username=orderflow", "--pwfile=" + p.path("password"),
		"--auth=scram-sha-256", "--encoding=UTF8", "--locale=C",
	}
	if p.Disposable {
		args = append(args, "--no-sync")
	}
	if output, err := p.command(ctx, "initdb", args...).CombinedOutput(); errors.Is(err, fs.ErrPermission) {
		return fmt.Errorf("PostgreSQL must run as an ordinary user, who cannot reach %s: "+
			"move it to a folder that all may read", p.bin)
	} else if err != nil {
		return fmt.Errorf("initdb: %w\n%s", err, output)
	}
	return os.Rename(draft, filepath.Join(p.Dir, "data"))
}
