package outbox

import (
	"bytes"
	"errors"
	"reflect"
	"slices"

	"github.com/ThreeDotsLabs/watermill/components/forwarder"
)

// parcel has the fields of the forwarder's envelope, whose type is not exported.
type parcel struct {
	DestinationTopic, UUID string
	Payload                []byte
	Metadata               map[string]string
}

// pack joins a row's parts with NUL, which no text column holds. A parcel never leaves the process, so
// the forwarder's default of JSON around base64 would be work for nothing.
func pack(topic string, row *Row) []byte {
	return slices.Concat([]byte(topic+"\x00"+row.EventID+"\x00"+row.Subject+"\x00"), row.Body)
}

// parcels is the forwarder's Marshaler, of which the forwarder uses only Unmarshal.
type parcels struct{ forwarder.Marshaler }

func (parcels) Unmarshal(packed []byte, envelope any) error {
	parts := bytes.SplitN(packed, []byte{0}, 4)
	if len(parts) < 4 {
		return errors.New("not an outbox row")
	}
	p := parcel{string(parts[0]), string(parts[1]), parts[3], map[string]string{SubjectKey: string(parts[2])}}
	into := reflect.ValueOf(envelope).Elem()
	into.Set(reflect.ValueOf(p).Convert(into.Type()))
	return nil
}
