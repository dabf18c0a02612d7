package warehouse

import (
	"cmp"
	"net/http"
	"time"

	"orderflow/examples/checkout/contract"
	"orderflow/shared/events"
	"orderflow/shared/httpapi"
	"orderflow/shared/service"
)

// What each rule does, by the parcel's status. An order is packed or stopped once, for good.
//
//	          pack       the callback    stop, or the timeout
//	(no row)  awaited    refused         stopped, so a late pack does nothing
//	awaited   nothing    packed          stopped
//	packed    nothing    nothing         says that it is packed
//	stopped   nothing    too late        says so again

// Floor is the table that the rules work on.
type Floor struct {
	Parcels service.Rows[events.OrderID, Parcel] `table:"parcels" subject:"order_id"`
}

// Status is where a parcel stands.
type Status string

// The statuses.
const (
	Awaited Status = "awaited"
	Packed  Status = "packed"
	Stopped Status = "stopped"
)

// Parcel is one order at the warehouse. Timeout is how long the answer may take.
type Parcel struct {
	Status   Status        `db:"status"`
	Contents *events.Order `db:"contents"`
	Reason   events.Reason `db:"reason"`
	Timeout  time.Duration `db:"patience"`
}

func (p Parcel) String() string { return "parcel " + string(p.Status) }

func pack(timeout time.Duration) func(*Floor, contract.PackParcel) service.Outcome {
	return func(f *Floor, c contract.PackParcel) service.Outcome {
		if earlier, exists := f.Parcels.Get(c.OrderID); exists {
			return service.Ignored("the parcel is already %s", earlier.Status)
		}
		f.Parcels.Put(c.OrderID, Parcel{Status: Awaited, Contents: &c.Order, Timeout: timeout})
		return service.Did("parcel: none → awaited, until the warehouse calls back")
	}
}

func (f *Floor) packed(about events.About) (Status, service.Outcome) {
	parcel, exists := f.Parcels.Get(about.OrderID)
	switch {
	case !exists:
		return "", service.Refused(
			httpapi.Refuse(http.StatusNotFound, "no parcel is awaited for order %s", about.OrderID))
	case parcel.Status == Stopped:
		return Stopped, service.Ignored("the warehouse's answer came too late: packing was stopped (%s)", parcel.Reason)
	case parcel.Status == Packed:
		return Packed, service.Ignored("the parcel is already packed")
	}
	parcel.Status = Packed
	f.Parcels.Put(about.OrderID, parcel)
	return Packed, service.Did("parcel: awaited → packed").Emit(contract.ParcelPacked{Order: *parcel.Contents})
}

func (f *Floor) stop(c contract.StopPacking) service.Outcome {
	parcel, _ := f.Parcels.Get(c.OrderID)
	switch parcel.Status {
	case Packed:
		return service.Ignored("the cancel came too late: the parcel is packed").
			Emit(contract.ParcelPacked{Order: *parcel.Contents})
	case Stopped:
		return service.Ignored("packing was already stopped (%s)", parcel.Reason).
			Emit(contract.PackingStopped{Cancellation: events.Cancel(c.OrderID, parcel.Reason)})
	}
	was := cmp.Or(parcel.Status, "none")
	parcel.Status, parcel.Reason = Stopped, c.Reason
	f.Parcels.Put(c.OrderID, parcel)
	return service.Undid("parcel: %s → stopped (%s)", was, c.Reason).Emit(contract.PackingStopped(c))
}

func (f *Floor) timeOut(about events.About) (Status, service.Outcome) {
	if parcel, _ := f.Parcels.Get(about.OrderID); parcel.Status != Awaited {
		return parcel.Status, service.Ignored("no answer is awaited any more")
	}
	return Stopped, f.stop(
		contract.StopPacking{Cancellation: events.Cancel(about.OrderID, events.ReasonWarehouseTimeout)})
}
