package audit

import (
	"context"
	"slices"

	"orderflow/internal/inspect/client"
	"orderflow/kit"
)

// spanning is the result of a check that spans subjects.
type spanning struct {
	violations []kit.Violation
	// undecided says that the rows never stood still for long enough.
	undecided bool
}

// checkSpanning trusts a check that has read several databases only if it finds the same thing twice running, since
// they are read at different moments. A nil check finds nothing.
func checkSpanning(ctx context.Context, system *client.System, check func(kit.World) error) (spanning, error) {
	if check == nil {
		return spanning{}, nil
	}
	var before []kit.Violation
	for range 3 {
		found, atOneMoment, err := system.CheckOverall(ctx, check)
		if err == nil {
			err = kit.BadChecks(found)
		}
		if err != nil {
			return spanning{}, err
		}
		if found == nil || atOneMoment || slices.Equal(found, before) {
			return spanning{violations: found}, nil
		}
		before = found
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
