package stack

import (
	"context"
	"crypto/rand"
	"errors"
	"net/http"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/labstack/echo/v4"

	"orderflow/internal/stack/manifest"
	"orderflow/internal/stack/supervise"
	"orderflow/kit"
	"orderflow/shared/httpapi"
)

// serveControl lets other processes list, stop and start the parts.
func (s *Stack) serveControl() {
	address := s.Ports.Addr().String()
	s.Manifest.Supervisor = &manifest.Supervisor{URL: "http://" + address, Token: rand.Text()}
	api := httpapi.New(httpapi.Config{Listen: address, AdminToken: s.Manifest.Supervisor.Token})
	api.GET("/processes", func(c echo.Context) error {
		var processes []manifest.Process
		for _, part := range s.Parts("", "") {
			processes = append(processes, manifest.Process{
				Name: part.Name, Style: string(part.Style), PID: part.PID(), State: string(part.State()),
			})
		}
		return c.JSON(http.StatusOK, processes)
	}, api.Admin)
	api.POST("/faults", func(c echo.Context) error {
		fault, err := httpapi.Body[manifest.Fault](c)
		if err == nil {
			err = s.Inject(c.Request().Context(), fault)
		}
		if err != nil {
			return err
		}
		return c.JSON(http.StatusOK, fault)
	}, api.Admin)

	server := &http.Server{Handler: api, ReadHeaderTimeout: 5 * time.Second}
	s.closeControl = func() { _ = server.Close() }
	go server.Serve(s.Ports) //nolint:errcheck // it ends when the stack closes it
}

// Inject stops, starts or kills every replica of a part. After a start it waits until the part is
// ready, unless what the part needs is itself down.
func (s *Stack) Inject(ctx context.Context, fault manifest.Fault) error {
	parts := s.Parts(fault.Target, kit.Style(fault.Style))
	if fault.Target == "" || len(parts) == 0 {
		var names []string
		for _, part := range s.Parts("", kit.Style(fault.Style)) {
			if part.Name != "epmd" && !slices.Contains(names, part.Name) {
				names = append(names, part.Name)
			}
		}
		return httpapi.Refuse(http.StatusNotFound, "this stack runs no %q; choose from %s",
			fault.Target, strings.Join(names, ", ")).At("target")
	}
	s.log.note(kit.Style(fault.Style), fault.Target, "fault: "+string(fault.Action))
	switch fault.Action {
	case manifest.Stop:
		stopParts(parts)
		if parts[0].State() != supervise.Stopped {
			return httpapi.Refuse(http.StatusConflict, "%s was started again before it had stopped", fault.Target)
		}
	case manifest.Kill:
		for _, part := range parts {
			if state := part.State(); state == supervise.Stopped || state == supervise.Stopping {
				return httpapi.Refuse(http.StatusConflict, "%s is %s, so there is nothing to kill; start it first",
					part.Name, state)
			}
			part.Kill()
		}
	case manifest.Start:
		for _, part := range parts {
			part.Launch()
		}
		serverIsDown := slices.ContainsFunc(s.servers, func(server *Part) bool { return server.PID() == 0 })
		if parts[0].Style != "" && serverIsDown {
			return nil
		}
		if err := awaitParts(ctx, parts); errors.Is(err, supervise.ErrOverruled) {
			return httpapi.Refuse(http.StatusConflict, "%v", err)
		} else if err != nil {
			return httpapi.Refuse(http.StatusBadGateway, "%v", err)
		}
	default:
		return httpapi.Refuse(http.StatusBadRequest, "action must be stop, start or kill").At("action")
	}
	return nil
}

// Redeploy restarts each replica of a service with one more setting.
func (s *Stack) Redeploy(ctx context.Context, name, setting string) error {
	parts := s.Parts(name, "")
	stopParts(parts)
	for _, part := range parts {
		before := part.Command
		part.Command = func() *exec.Cmd {
			cmd := before()
			cmd.Env = append(cmd.Env, setting) // the last of a name counts
			return cmd
		}
		part.Launch()
	}
	return awaitParts(ctx, parts)
}
