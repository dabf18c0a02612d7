package stack

import (
	"cmp"
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"orderflow/internal/inspect/client"
	"orderflow/internal/stack/manifest"
	"orderflow/shared/outbox"
)

// claimFolder makes the folder if need be, locks it, and reads or generates its password.
func (s *Stack) claimFolder() (err error) {
	if s.Dir == "" {
		if s.Dir, err = os.MkdirTemp("", "orderflow-"); err != nil {
			return err
		}
		s.cleanups = append(s.cleanups, func() { _ = os.RemoveAll(s.Dir) })
	}
	if s.Dir, err = filepath.Abs(s.Dir); err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Join(s.Dir, "logs"), 0o700); err != nil {
		return fmt.Errorf("%w: choose a folder that you can write to with --dir", err)
	}
	lock := flock.New(filepath.Join(s.Dir, "lock"))
	if locked, err := lock.TryLock(); err != nil {
		return err
	} else if !locked {
		return fmt.Errorf("a stack is already running in %s: stop it, or choose another folder with --dir", s.Dir)
	}
	s.cleanups = append(s.cleanups, func() { _ = lock.Unlock() })

	path := filepath.Join(s.Dir, "password")
	password, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		password = []byte(rand.Text())
		err = manifest.WritePrivate(path, password)
	}
	s.password = string(password)
	return err
}

// consoleDir holds the console's copy of the manifest, which it needs before the stack is ready.
func (s *Stack) consoleDir() string { return filepath.Join(s.Dir, manifest.Console) }

// followTransport republishes if a style has left the broker, where its messages may still wait. Services
// that leave the postgres transport do that by themselves.
func (s *Stack) followTransport(ctx context.Context) error {
	reach, err := s.Connect()
	if err != nil {
		return err
	}
	defer reach.Close()
	current := cmp.Or(s.Settings.Transport, "amqp")
	for i, system := range reach.Systems {
		path := filepath.Join(s.Dir, string(system.Style)+".transport")
		if _, rest, qualified := strings.Cut(s.System.Namespace, "."); qualified {
			path += "." + rest
		}
		if last, err := os.ReadFile(path); err == nil && string(last) != current && s.Settings.Brokerless() {
			republish := func(db *sql.DB) (int64, error) { return outbox.Republish(ctx, db, time.Time{}) }
			if _, err := client.InEachOutbox(reach.Systems[i:i+1], republish); err != nil {
				return err
			}
		}
		if err := manifest.WritePrivate(path, []byte(current)); err != nil {
			return err
		}
	}
	return nil
}
