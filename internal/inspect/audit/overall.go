package audit

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"hash"

	"orderflow/internal/inspect/client"
	"orderflow/kit"
)

// spanning is the result of a check that spans subjects.
type spanning struct {
	violations []kit.Violation
	// undecided says that the rows never stood still for long enough.
	undecided bool
}

// checkSpanning trusts a check that has read several databases only if it has read the same rows twice running, since
// they are read at different moments. A nil check finds nothing.
func checkSpanning(ctx context.Context, system *client.System, check func(kit.World) error) (spanning, error) {
	if check == nil {
		return spanning{}, nil
	}
	var before []byte
	var rows hash.Hash // nil at first, since a check that passes needs no second reading
	for range 4 {
		found, atOneMoment, err := system.CheckOverall(ctx, check, rows)
		if err = cmp.Or(err, kit.BadChecks(found)); err != nil {
			return spanning{}, err
		}
		if found == nil || atOneMoment || (rows != nil && bytes.Equal(rows.Sum(nil), before)) {
			return spanning{violations: found}, nil
		}
		if rows != nil {
			before = rows.Sum(nil)
		}
		rows = sha256.New()
	}
	return spanning{undecided: true}, nil
}

func (r *Report) addSpanning(result spanning) {
	r.Add(result.violations...)
	r.Undecided = r.Undecided || result.undecided
}

// Check adds what a further check such as System.Overall finds.
func (r *Report) Check(ctx context.Context, system *client.System, check func(kit.World) error) error {
	result, err := checkSpanning(ctx, system, check)
	r.addSpanning(result)
	return err
}
