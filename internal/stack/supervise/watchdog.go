package supervise

import (
	"cmp"
	"os/exec"
	"strconv"
	"syscall"
)

// watch starts a shell that signals the process group when its standard input closes, which the
// kernel does for us however we die.
func watch(pid int, signal syscall.Signal) (dismiss func(), err error) {
	watchdog := exec.Command("/bin/sh", "-c", `read -r _; kill -"$1" -"$2"`, "watchdog",
		strconv.Itoa(int(cmp.Or(signal, syscall.SIGKILL))), strconv.Itoa(pid))
	watchdog.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if _, err = watchdog.StdinPipe(); err == nil {
		err = watchdog.Start()
	}
	if err != nil {
		return func() {}, err
	}
	return func() {
		_ = watchdog.Process.Kill()
		_ = watchdog.Wait()
	}, nil
}
