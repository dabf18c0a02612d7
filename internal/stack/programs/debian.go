package programs

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// unpackDebian unpacks the program's package into the cache, with those that it needs and the system lacks. That
// takes no root. Installing them would run their scripts, which enable and start a system-wide server.
func (p Program) unpackDebian(ctx context.Context, run runner) error {
	downloads, root := filepath.Join(p.prefix(), "downloads"), filepath.Join(p.prefix(), "root")
	defer os.RemoveAll(downloads)
	for _, folder := range []string{"lists/partial", "archives/partial"} {
		if err := os.MkdirAll(filepath.Join(downloads, folder), 0o755); err != nil {
			return err
		}
	}
	apt := []string{
		"apt-get", "-o", "Dir::State::Lists=" + filepath.Join(downloads, "lists"), "-o", "Dir::Cache=" + downloads,
		"-o", "Debug::NoLocking=1",
	}
	if err := run(slices.Concat(apt, []string{"update"})...); err != nil {
		return err
	}
	download := []string{"install", "--download-only", "--yes", "--no-install-recommends", p.Apt}
	if err := run(slices.Concat(apt, download)...); err != nil {
		return err
	}
	for _, archive := range matching(downloads, "archives/*.deb") {
		output, err := exec.CommandContext(ctx, "dpkg-deb", "--extract", archive, root).CombinedOutput()
		if err != nil {
			return fmt.Errorf("unpacking %s: %w\n%s", archive, err, output)
		}
	}
	if err := relocateErlang(root); err != nil {
		return err
	}
	return p.writeLaunchers(root)
}

// relocateErlang changes the folder that is written into Debian's script for starting Erlang.
func relocateErlang(root string) error {
	const home = "/usr/lib/erlang"
	script := filepath.Join(root, home, "bin", "erl")
	text, err := os.ReadFile(script)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	return os.WriteFile(script, bytes.ReplaceAll(text, []byte("="+home), []byte("="+quoted(root+home))), 0o755)
}

// writeLaunchers makes the folder in which the program is found. Each file there runs an unpacked program with the
// unpacked libraries. The folder appears last and at once, so an interrupted installation is not found.
func (p Program) writeLaunchers(root string) error {
	draft, bin := filepath.Join(p.prefix(), "draft"), filepath.Join(p.prefix(), "bin")
	if err := errors.Join(os.RemoveAll(draft), os.Mkdir(draft, 0o755)); err != nil {
		return err
	}
	libraries := strings.Join(slices.Concat(matching(root, "lib/*-linux-*"), matching(root, "usr/lib/*-linux-*")), ":")
	// The program's own Folders come last, and replace what Debian puts on PATH for the system-wide server.
	for _, folder := range append([]string{"/usr/bin"}, p.Folders...) {
		for _, program := range matching(root, folder[1:]+"/*") {
			launcher := fmt.Appendf(nil, "#!/bin/sh\nLD_LIBRARY_PATH=%s exec %s \"$@\"\n",
				quoted(libraries), quoted(program))
			if err := os.WriteFile(filepath.Join(draft, filepath.Base(program)), launcher, 0o755); err != nil {
				return err
			}
		}
	}
	return errors.Join(os.RemoveAll(bin), os.Rename(draft, bin))
}

// matching is Glob for a pattern below a folder whose own name may hold any character.
func matching(folder, pattern string) []string {
	paths, _ := fs.Glob(os.DirFS(folder), pattern) // the patterns are constants
	for i, path := range paths {
		paths[i] = filepath.Join(folder, path)
	}
	return paths
}

func quoted(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }

func (p Program) installDebian(run runner) error {
	var asRoot []string
	if os.Geteuid() != 0 {
		asRoot = []string{"sudo"}
	}
	if err := run(slices.Concat(asRoot, []string{"apt-get", "update"})...); err != nil {
		return err
	}
	install := []string{"env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "install", "--yes", p.Apt}
	return run(slices.Concat(asRoot, install)...)
}
