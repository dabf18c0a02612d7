//go:build all

package test

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"orderflow/internal/serve"
	"orderflow/internal/stack/servers"
	"orderflow/internal/testbed"
	"orderflow/services/notifications"
)

// The URLs are those of docs/operations.md. PostgreSQL and RabbitMQ demand a client certificate.
func TestTLSToEveryServer(t *testing.T) {
	t.Parallel()
	certs := newCertificates(t)
	database, broker := postgresOverTLS(t, certs), rabbitMQOverTLS(t, certs)
	smtps := "smtps://user:password@" + mailpitOverTLS(t, certs, "--smtp-require-tls")
	starttls := "smtp://user:password@" + mailpitOverTLS(t, certs, "--smtp-require-starttls")

	for relay, mail := range map[string]string{"poll": smtps, "cdc": starttls} {
		s := shop{testbed.StartAlone(t, testbed.Options{
			PostgresURL: database, SMTPURL: mail,
			Settings: serve.Settings{
				AMQPURL: []string{broker}, Namespace: testbed.Name(), Wiring: serve.Wiring{Relay: relay},
			},
			Environment: []string{"SSL_CERT_FILE=" + certs.authority},
		}), t}
		s.ships()
		testbed.Until(t, s.DB("notifications"), `SELECT count(sent_at) = 2 FROM emails`)
		if relay == "cdc" {
			testbed.Until(t, s.DB("orders"), `SELECT count(*) = 4 FROM pg_stat_replication`)
		}
		s.passesAudit()
		s.Local.Stop()

		mailer, err := notifications.NewSMTP(mail, "shop@example.com")
		require.NoError(t, err)
		err = mailer.Send(t.Context(), notifications.Email{To: "customer@example.com"})
		require.ErrorContains(t, err, "certificate", "this process was not told of the authority")
	}

	mistrusting := strings.NewReplacer(certs.authority, newCertificates(t).authority).Replace
	up := []string{"--dir", t.TempDir(), "up", "--port", "0"}
	fails(t, 1, "certificate", append(up, "--postgres-url", mistrusting(database), "--amqp-url", broker)...)
	fails(t, 1, "certificate", append(up, "--postgres-url", database, "--amqp-url", mistrusting(broker))...)
}

func postgresOverTLS(t *testing.T, certs certificates) string {
	cluster := &servers.Postgres{
		Dir: t.TempDir(), Port: testbed.Servers(t).Ports.Next(), Password: "over-tls", Disposable: true,
		Settings: []string{
			"ssl=on", "ssl_ca_file=../ca.pem", "ssl_cert_file=../cert.pem", "ssl_key_file=../key.pem",
			"wal_level=logical",
		},
	}
	// The server may run as another user, so it gets copies.
	require.NoError(t, os.CopyFS(cluster.Dir, os.DirFS(filepath.Dir(certs.key))))
	require.NoError(t, os.Chmod(filepath.Join(cluster.Dir, "key.pem"), 0o600))
	spec, err := cluster.Prepare(t.Context())
	require.NoError(t, err)
	const rule = "hostssl all all 127.0.0.1/32 scram-sha-256 clientcert=verify-ca\n"
	require.NoError(t, os.WriteFile(filepath.Join(cluster.Dir, "data", "pg_hba.conf"), []byte(rule), 0o600))

	url := strings.Replace(cluster.URL(), "disable",
		fmt.Sprintf("verify-full&sslrootcert=%s&sslcert=%s&sslkey=%s", certs.authority, certs.cert, certs.key), 1)
	spec.Ready = func(ctx context.Context, _ int) error { return servers.CreateDatabases(ctx, url) }
	supervised(t, spec)
	return url
}

func rabbitMQOverTLS(t *testing.T, certs certificates) string {
	ports, address := testbed.Servers(t).Ports, testbed.Address(t)
	node := &servers.RabbitMQ{
		Dir: t.TempDir(), Password: "over-tls", Port: ports.Next(), DistPort: ports.Next(), EpmdPort: ports.Next(),
		Settings: []string{
			"listeners.ssl.1 = " + address, "ssl_options.cacertfile = " + certs.authority,
			"ssl_options.certfile = " + certs.cert, "ssl_options.keyfile = " + certs.key,
			"ssl_options.verify = verify_peer", "ssl_options.fail_if_no_peer_cert = true",
		},
	}
	epmd, spec, err := node.Prepare()
	require.NoError(t, err)
	supervised(t, epmd)
	supervised(t, spec)
	_, err = node.Control(t.Context(), "await_startup") // the TLS listener opens after the plain one
	require.NoError(t, err)
	return fmt.Sprintf("amqps://orderflow:%s@%s/?cacertfile=%s&certfile=%s&keyfile=%s",
		node.Password, address, certs.authority, certs.cert, certs.key)
}

func mailpitOverTLS(t *testing.T, certs certificates, mode string) string {
	smtp, _ := startMailpit(t, mode,
		"--smtp-tls-cert", certs.cert, "--smtp-tls-key", certs.key, "--smtp-auth-accept-any")
	return smtp
}

// certificates names the files of a new authority, and of one certificate from it for 127.0.0.1.
type certificates struct{ authority, cert, key string }

func newCertificates(t *testing.T) certificates {
	dir := t.TempDir()
	write := func(name, kind string, der []byte, err error) string {
		require.NoError(t, err)
		path := filepath.Join(dir, name)
		require.NoError(t, os.WriteFile(path, pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}), 0o600))
		return path
	}
	draft := func(name string) (*x509.Certificate, *ecdsa.PrivateKey) {
		key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
		require.NoError(t, err)
		return &x509.Certificate{
			Subject: pkix.Name{CommonName: name}, BasicConstraintsValid: true,
			NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(time.Hour),
		}, key
	}
	authority, authorityKey := draft("authority")
	authority.IsCA, authority.KeyUsage = true, x509.KeyUsageCertSign
	leaf, key := draft("loopback")
	leaf.IPAddresses = []net.IP{net.IPv4(127, 0, 0, 1)}

	var files certificates
	der, err := x509.CreateCertificate(rand.Reader, authority, authority, authorityKey.Public(), authorityKey)
	files.authority = write("ca.pem", "CERTIFICATE", der, err)
	der, err = x509.CreateCertificate(rand.Reader, leaf, authority, key.Public(), authorityKey)
	files.cert = write("cert.pem", "CERTIFICATE", der, err)
	der, err = x509.MarshalPKCS8PrivateKey(key)
	files.key = write("key.pem", "PRIVATE KEY", der, err)
	return files
}
