package outbox

// These are the methods of the zero Table: the outbox of a service that has its database to itself.
var (
	Schema = Table{}.Schema()

	New     = Table{}.New
	Write   = Table{}.Write
	Prune   = Table{}.Prune
	CatchUp = Table{}.CatchUp

	ReadBacklog = Table{}.ReadBacklog
	Replay      = Table{}.Replay
	ReplayWhere = Table{}.ReplayWhere
	Discard     = Table{}.Discard
	Republish   = Table{}.Republish
	Redeliver   = Table{}.Redeliver
)
