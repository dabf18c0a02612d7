package runner_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"orderflow/internal/testbed"
	"orderflow/shared/cdc"
	"orderflow/shared/runner"
	"orderflow/shared/service"
)

func (p *pair) readTheLog() {
	p.configure = func(c *runner.Config) { c.Relay = cdc.Relay(c.DatabaseURL) }
}

func TestServicesWithASchemaEachReadOnlyTheirOwnOutbox(t *testing.T) {
	p := newPair(t, nil)
	p.readTheLog()
	url, db := testbed.Database(t)
	testbed.Exec(t, db, `CREATE SCHEMA sender; CREATE SCHEMA receiver`)
	p.urls = [2]string{url + "&search_path=sender", url + "&search_path=receiver"}
	p.topology.Services[1].Triggers = p.topology.Services[0].Triggers
	p.topology.Services[1].Routes = p.topology.Services[0].Routes
	stores := []service.Store{p.startSender()}
	const streaming = `SELECT count(*) = $1 FROM pg_replication_slots JOIN pg_stat_replication ON pid = active_pid
		WHERE database = current_database() AND state = 'streaming'`
	testbed.Until(t, db, streaming, 1)
	p.startReceiver()
	stores = append(stores, <-p.store)
	testbed.Until(t, db, streaming, 2)
	// Even a publication that an operator has widened sends nobody another's rows.
	testbed.Exec(t, db, `DO $$ DECLARE name text; BEGIN FOR name IN SELECT pubname FROM pg_publication LOOP
		EXECUTE format('ALTER PUBLICATION %I SET TABLE sender.outbox, receiver.outbox', name); END LOOP; END $$`)
	for i := range 20 {
		p.emit(stores[i%2], ping{Name: fmt.Sprint(i)})
	}
	testbed.Until(t, db, `SELECT count(*) = 20 FROM receiver.effects`)
	require.Zero(t, testbed.Value[int](t, db, `SELECT sum(duplicates) FROM receiver.inbox`))
}
