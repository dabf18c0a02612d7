// Package programs finds the servers that a local stack runs, and installs those that are missing.
package programs

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
)

// Program is a server or a tool from outside.
type Program struct {
	Name string
	// Executable is the file by which its folder is recognised.
	Executable string
	// Folders are where packages keep it off PATH. They come first, because what Debian puts on
	// PATH are wrappers for the system-wide server.
	Folders          []string
	Conda, Apt, Brew string
	// SystemWide has apt install the package, not only unpack it. It is for a program that is no server.
	SystemWide bool
}

// The programs.
var (
	PostgreSQL = Program{
		Name: "PostgreSQL", Executable: "initdb",
		Conda: "postgresql", Apt: "postgresql", Brew: "postgresql@18",
		Folders: append([]string{"/usr/lib/postgresql/*/bin", "/usr/pgsql-*/bin"}, inHomebrew("postgresql*/bin")...),
	}
	RabbitMQ = Program{
		Name: "RabbitMQ", Executable: "rabbitmq-server",
		Conda: "rabbitmq-server", Apt: "rabbitmq-server", Brew: "rabbitmq",
		Folders: append([]string{"/usr/lib/rabbitmq/bin"}, inHomebrew("rabbitmq/sbin")...),
	}
	Temporal = Program{Name: "Temporal", Executable: "temporal", Conda: "temporalio-cli", Brew: "temporal"}
)

// inHomebrew returns a folder's places on Apple silicon, on Intel Macs and on Linux.
func inHomebrew(folder string) []string {
	return []string{
		"/opt/homebrew/opt/" + folder, "/usr/local/opt/" + folder, "/home/linuxbrew/.linuxbrew/opt/" + folder,
	}
}

// Installations lists the folders that hold the program, best first. ORDERFLOW_PROGRAMS, a list of
// folders like PATH, goes before all others.
func (p Program) Installations() []string {
	candidates := filepath.SplitList(os.Getenv("ORDERFLOW_PROGRAMS"))
	for _, pattern := range p.Folders {
		matches, _ := filepath.Glob(pattern) // the patterns are constants
		slices.Reverse(matches)              // the newest version first
		candidates = append(candidates, matches...)
	}
	if onPath, err := exec.LookPath(p.Executable); err == nil {
		candidates = append(candidates, filepath.Dir(onPath))
	}
	candidates = append(candidates, filepath.Join(p.prefix(), "bin"))
	return slices.DeleteFunc(candidates, func(folder string) bool {
		_, err := exec.LookPath(filepath.Join(folder, p.Executable))
		return err != nil
	})
}

// Find returns the best folder that holds the program.
func (p Program) Find() (string, error) {
	if found := p.Installations(); len(found) > 0 {
		return found[0], nil
	}
	return "", fmt.Errorf("%s is not installed (%s was not found): "+
		"run `orderflow install %s`, or name its folder in ORDERFLOW_PROGRAMS",
		p.Name, p.Executable, p.Conda)
}

// prefix is where Install puts the program's conda environment, or its unpacked Debian packages.
func (p Program) prefix() string {
	cache := os.Getenv("ORDERFLOW_CACHE")
	if cache == "" {
		cache, _ = os.UserCacheDir() // with no home, the working folder serves
		if os.Geteuid() == 0 && runtime.GOOS == "linux" {
			cache = "/var/cache" // PostgreSQL will run as another user, who cannot enter root's home
		}
		cache = filepath.Join(cache, "orderflow")
	}
	cache, _ = filepath.Abs(cache) // it fails only if the working folder has gone
	return filepath.Join(cache, cmp.Or(p.Conda, p.Apt))
}
