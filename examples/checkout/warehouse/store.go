package warehouse

import (
	"context"

	"orderflow/shared/events"
	"orderflow/shared/postgres"
	"orderflow/shared/service"
)

func (p *Parcel) decision() []any { return []any{&p.Status, &p.Reason} }
func (p *Parcel) columns() []any {
	return append(p.decision(), postgres.AsJSON(&p.Contents), &p.Patience)
}

// Lock implements service.State.
func (f *Floor) Lock(ctx context.Context, tx service.Querier, inputs []service.Input) error {
	return f.Parcels.Lock(ctx, tx, service.Subjects[events.OrderID](inputs), (*Parcel).columns, `
		SELECT order_id, status, reason, contents, (extract(epoch FROM patience) * 1e9)::bigint
		FROM parcels WHERE order_id = ANY ($1) ORDER BY order_id FOR UPDATE`)
}

// Save implements service.State.
func (f *Floor) Save(ctx context.Context, tx service.Querier) error {
	if err := f.Parcels.Insert(ctx, tx, (*Parcel).columns, `
		INSERT INTO parcels (order_id, status, reason, contents, patience)
		SELECT id, status, reason, nullif(contents, 'null')::json, make_interval(secs => nanoseconds / 1e9)
		FROM unnest($1::uuid[], $2::text[], $3::text[], $4::text[], $5::bigint[])
			AS new (id, status, reason, contents, nanoseconds)`); err != nil {
		return err
	}
	return f.Parcels.Update(ctx, tx, (*Parcel).decision, `
		UPDATE parcels SET status = new.status, reason = new.reason
		FROM unnest($1::uuid[], $2::text[], $3::text[]) AS new (id, status, reason)
		WHERE order_id = ANY ($1) AND order_id = id`)
}

// Describe implements service.Describer.
func (f *Floor) Describe(id string) string {
	if parcel, exists := f.Parcels.Get(events.OrderID(id)); exists {
		return "parcel " + string(parcel.Status)
	}
	return ""
}
