package testbed

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
)

var sharedBinary = sync.OnceValues(func() (string, error) {
	root, err := repositoryRoot()
	if err != nil {
		return "", err
	}
	dir, err := scratchDir()
	if err != nil {
		return "", err
	}
	path := filepath.Join(dir, "clouddriver")
	build := exec.Command("go", "build", "-buildvcs=false", "-ldflags=-s -w", "-o", path, "./cmd/clouddriver")
	build.Dir = root
	if out, err := build.CombinedOutput(); err != nil {
		return "", fmt.Errorf("build the service: %w\n%s", err, out)
	}
	return path, nil
})

// Binary returns the path of the clouddriver program, which it builds on first use.
func Binary(t testing.TB) string {
	t.Helper()
	requireMain(t)
	path, err := sharedBinary()
	if err != nil {
		t.Fatalf("testbed: %v", err)
	}
	return path
}

// Replica is the service as a process of its own. It keeps its address when it
// is started again. Its methods must not be called at the same time.
type Replica struct {
	URL    string
	server *process
}

// NewReplica readies `binary serve` with further arguments and variables
// (NAME=value), and with its log in the file at logPath. Call Start to run it.
func NewReplica(binary, logPath string, args []string, variables ...string) (*Replica, error) {
	address, err := FreeAddress()
	if err != nil {
		return nil, err
	}
	return &Replica{URL: "http://" + address, server: &process{
		path: binary, args: append([]string{"serve", "--listen=" + address}, args...), log: logPath,
		// Its memory is measured, so it collects garbage as it would in production.
		env: append([]string{"GOGC=100"}, variables...),
	}}, nil
}

// Start returns once the replica is ready. If it exits first, the error quotes its log.
func (r *Replica) Start(ctx context.Context) error {
	return r.server.start(ctx, func(ctx context.Context) error { return answers(ctx, r.URL+"/ready") })
}

// Kill is kill -9. It does nothing to a replica that is not running.
func (r *Replica) Kill() { r.server.kill() }

// Signal sends a running replica a signal, such as SIGSTOP, SIGCONT or SIGTERM.
func (r *Replica) Signal(signal syscall.Signal) error { return r.server.cmd.Process.Signal(signal) }

// Wait waits for the replica to exit, and fails unless it does so with status 0.
func (r *Replica) Wait() error {
	select {
	case <-r.server.exited:
	case <-time.After(patience):
		return errors.New("the replica did not exit")
	}
	if state := r.server.cmd.ProcessState; !state.Success() {
		return fmt.Errorf("the replica ended with %s", state)
	}
	return nil
}

// PeakMemory kills the replica, and returns the most bytes that it ever had resident.
func (r *Replica) PeakMemory() (int64, error) {
	cmd := r.server.cmd
	// Linux starts a child's resource usage at its parent's peak, so that is no use there.
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", cmd.Process.Pid))
	r.Kill()
	if runtime.GOOS != "linux" {
		return int64(cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss), nil //nolint:unconvert // Its type varies by platform.
	}
	if err != nil {
		return 0, err
	}
	_, peak, _ := strings.Cut(string(status), "VmHWM:")
	peak, _, _ = strings.Cut(peak, "kB")
	kilobytes, err := strconv.ParseInt(strings.TrimSpace(peak), 10, 64)
	return kilobytes << 10, err
}

// Log returns what the replica has logged, over all its starts.
func (r *Replica) Log() string {
	log, _ := os.ReadFile(r.server.log) // There is none before the first start.
	return string(log)
}
