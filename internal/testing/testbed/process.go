package testbed

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"sync"
	"time"
)

const (
	loopback = "127.0.0.1"
	// patience bounds every wait. It is generous because CI machines are busy.
	patience     = 3 * time.Minute
	pollInterval = 50 * time.Millisecond
)

// process is a server that can be killed and started again with the same arguments.
type process struct {
	path string
	args []string
	log  string
	// env adds to the variables of this process.
	env []string

	cmd    *exec.Cmd
	exited chan struct{}
}

func newProcess(ctx context.Context, dir, tool string, args ...string) (*process, error) {
	path, err := Tool(ctx, tool)
	if err != nil {
		return nil, err
	}
	return &process{path: path, args: args, log: filepath.Join(dir, tool+".log")}, nil
}

// start returns once ready succeeds. If it never does, the server is killed and
// the error quotes its log.
func (p *process) start(ctx context.Context, ready func(context.Context) error) error {
	err := p.spawn()
	if err == nil {
		err = p.await(ctx, ready)
	}
	if err != nil {
		p.kill()
		return fmt.Errorf("start %s: %w; the end of %s:\n%s", filepath.Base(p.path), err, p.log, p.logTail())
	}
	return nil
}

func (p *process) spawn() error {
	log, err := os.OpenFile(p.log, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer func() { _ = log.Close() }()

	cmd := exec.Command(p.path, p.args...)
	cmd.Stdout, cmd.Stderr = log, log
	// Test machines are shorter of cores than of memory.
	cmd.Env = append(append(os.Environ(), "GOGC=300"), p.env...)
	cmd.SysProcAttr = childAttributes()

	started, exited := make(chan error), make(chan struct{})
	go func() {
		defer close(exited)
		// The parent-death signal fires when the forking thread ends, so that
		// thread is held for as long as the child lives.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		err := cmd.Start()
		started <- err
		if err == nil {
			_ = cmd.Wait() // The outcome is read from cmd.ProcessState.
		}
	}()
	if err := <-started; err != nil {
		return err
	}
	p.cmd, p.exited = cmd, exited
	return nil
}

func (p *process) await(ctx context.Context, ready func(context.Context) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	go func(cmd *exec.Cmd, exited <-chan struct{}) {
		select {
		case <-exited:
			cancel(errors.New(cmd.ProcessState.String()))
		case <-ctx.Done():
		}
	}(p.cmd, p.exited)
	return retry(ctx, ready)
}

// kill gives no notice: an API server would spend a minute draining its
// watches, and a crash is what a restart is meant to imitate.
func (p *process) kill() {
	if p == nil || p.cmd == nil {
		return
	}
	_ = p.cmd.Process.Kill() // It may have exited by itself.
	<-p.exited
	p.cmd = nil
}

func (p *process) logTail() []byte {
	log, _ := os.ReadFile(p.log)
	return log[max(0, len(log)-3000):]
}

// retry calls try until it succeeds, ctx ends or patience runs out.
func retry(ctx context.Context, try func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for {
		err := try(ctx)
		if err == nil {
			return nil
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("%w (last attempt: %w)", context.Cause(ctx), err)
		case <-time.After(pollInterval):
		}
	}
}

var portsHandedOut sync.Map

// freePort picks from below the kernel's ephemeral range, so that no outgoing
// connection takes the port before its server binds it, or during a restart.
func freePort() (string, error) {
	var lastErr error
	for range 100 {
		port := strconv.Itoa(12000 + rand.IntN(18000))
		if _, taken := portsHandedOut.LoadOrStore(port, true); taken {
			continue
		}
		listener, err := net.Listen("tcp", net.JoinHostPort(loopback, port))
		if err == nil {
			return port, listener.Close()
		}
		lastErr = err
	}
	return "", fmt.Errorf("find a free port: %w", lastErr)
}

// FreeAddress returns a loopback address for a server to listen on.
func FreeAddress() (string, error) {
	port, err := freePort()
	return net.JoinHostPort(loopback, port), err
}

// answers fails unless a GET of url gives 200.
func answers(ctx context.Context, url string) error {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return err
	}
	req.Close = true
	reply, err := http.DefaultClient.Do(req)
	if err != nil {
		return err
	}
	if reply.StatusCode != http.StatusOK {
		err = errors.New(reply.Status)
	}
	return errors.Join(err, reply.Body.Close())
}

// prepareDir creates dir and returns it as an absolute path, without the
// entries that an earlier server may have left there.
func prepareDir(dir string, stale ...string) (string, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return "", err
	}
	for _, name := range stale {
		if err := os.RemoveAll(filepath.Join(dir, name)); err != nil {
			return "", err
		}
	}
	return dir, os.MkdirAll(dir, 0o700)
}
