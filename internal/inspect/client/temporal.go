package client

import (
	"context"
	"errors"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
)

// WorkflowRunning says whether Temporal has, or cannot deny having, a workflow under way for the subject.
func (s *System) WorkflowRunning(ctx context.Context, id string) bool {
	if s.temporal == nil {
		return false
	}
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	described, err := s.temporal.DescribeWorkflow(ctx, id, "")
	if _, unknown := errors.AsType[*serviceerror.NotFound](err); unknown {
		return false
	}
	return err != nil || described.Status == enums.WORKFLOW_EXECUTION_STATUS_RUNNING
}

// TemporalUp says whether the system's Temporal server answers.
func (s *System) TemporalUp(ctx context.Context) bool {
	_, err := s.temporal.CheckHealth(ctx, nil)
	return err == nil
}
