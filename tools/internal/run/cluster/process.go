package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"time"
)

const (
	pollEvery = 20 * time.Millisecond
	// maxLogRead bounds how much of a log is held in memory.
	maxLogRead = 4 << 20
)

// Command says how to run a process.
type Command struct {
	// Name is what errors call the process.
	Name string
	// Args starts with the program.
	Args []string
	// Env holds NAME=VALUE pairs. The parent's AREAMESH_* variables are not inherited.
	Env []string
	// CPUs confines the process, unless it is empty.
	CPUs []int
	// LogFile has standard output and standard error appended to it.
	LogFile string
	// PipeLog has the parent write that file, for a process whose own writes to files may fail.
	PipeLog bool
}

// Process is one run of a command. It ends, at the latest, when its parent does.
type Process struct {
	Command
	child *os.Process
	// logStart is where this run's output begins, after that of earlier runs.
	logStart int64
	done     chan struct{}
	state    *os.ProcessState
}

// Launch starts a process and does not wait for it to be ready.
func Launch(command Command) (*Process, error) {
	if len(command.Args) == 0 {
		return nil, fmt.Errorf("%s has no program to run", command.Name)
	}
	log, err := os.OpenFile(command.LogFile, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return nil, fmt.Errorf("the log of %s: %w", command.Name, err)
	}
	p := &Process{Command: command, done: make(chan struct{})}
	p.logStart, err = log.Seek(0, io.SeekEnd)
	if err != nil {
		_ = log.Close()
		return nil, fmt.Errorf("the log of %s: %w", command.Name, err)
	}
	cmd := exec.Command(command.Args[0], command.Args[1:]...)
	inherited := slices.DeleteFunc(os.Environ(), func(pair string) bool { return strings.HasPrefix(pair, "AREAMESH_") })
	cmd.Env = append(inherited, command.Env...)
	cmd.Stdout = log
	if command.PipeLog {
		// Package exec makes a pipe for any writer that is not a file.
		cmd.Stdout = struct{ io.Writer }{log}
	}
	cmd.Stderr = cmd.Stdout
	started := make(chan error)
	go func() {
		defer log.Close()
		p.supervise(cmd, started)
	}()
	if err := <-started; err != nil {
		return nil, fmt.Errorf("starting %s: %w", command.Name, err)
	}
	return p, nil
}

func (p *Process) supervise(cmd *exec.Cmd, started chan<- error) {
	// Linux ties a child to the thread that started it, so that thread must last.
	runtime.LockOSThread()
	defer close(p.done)
	// A pinned thread stays locked, and so ends with this goroutine.
	if len(p.CPUs) == 0 {
		defer runtime.UnlockOSThread()
	} else if err := pin(0, p.CPUs); err != nil {
		started <- err
		return
	}
	untie, err := startTied(cmd)
	if err != nil {
		if cmd.Process != nil {
			_ = cmd.Process.Kill()
			_ = cmd.Wait()
		}
		started <- err
		return
	}
	defer untie()
	p.child = cmd.Process
	started <- nil
	_ = cmd.Wait()
	p.state = cmd.ProcessState
}

// PID returns the operating system's id of the process.
func (p *Process) PID() int { return p.child.Pid }

// Done is closed once the process has ended.
func (p *Process) Done() <-chan struct{} { return p.done }

// Running reports whether the process has yet to end.
func (p *Process) Running() bool {
	select {
	case <-p.done:
		return false
	default:
		return true
	}
}

// Wait returns the exit status and CPU time, once the process has ended.
func (p *Process) Wait() *os.ProcessState {
	<-p.done
	return p.state
}

// Kill ends the process with SIGKILL, and waits until it is gone.
func (p *Process) Kill() {
	_ = p.child.Kill()
	<-p.done
}

// Terminate sends SIGTERM and expects an orderly end. If ctx ends first, it kills the process.
// Windows has no such signal, so there it is the same as Kill.
func (p *Process) Terminate(ctx context.Context) error {
	if !p.Running() {
		return p.Ended()
	}
	orderly := askToEnd(p.child)
	select {
	case <-p.done:
		if orderly && !p.state.Success() {
			return p.Ended()
		}
		return nil
	case <-ctx.Done():
		p.Kill()
		return fmt.Errorf("%s had to be killed: %w", p.Name, ctx.Err())
	}
}

// Ended describes how a process has ended.
func (p *Process) Ended() error {
	return fmt.Errorf("%s ended with %s; its last line in %s is %q", p.Name, p.state, p.LogFile, p.lastLine())
}

// Lines returns the whole lines that this run has printed, up to the first 4 MiB.
func (p *Process) Lines() (lines []string, err error) {
	log, err := os.Open(p.LogFile)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	text, err := io.ReadAll(io.NewSectionReader(log, p.logStart, maxLogRead))
	lines = strings.Split(string(text), "\n")
	return lines[:len(lines)-1], err
}

func (p *Process) lastLine() string {
	if lines, _ := p.Lines(); len(lines) > 0 {
		return lines[len(lines)-1]
	}
	return ""
}

// ReadyLine waits for the line by which a service, NATS or dev says that it is ready, and returns
// that line's NAME=VALUE fields.
func (p *Process) ReadyLine(ctx context.Context) (map[string]string, error) {
	fields := map[string]string{}
	err := poll(ctx, func() error {
		if !p.Running() {
			return final{p.Ended()}
		}
		lines, err := p.Lines()
		at := slices.IndexFunc(lines, func(line string) bool {
			return strings.HasPrefix(line, "ready ") || strings.Contains(line, " msg=ready ")
		})
		if at < 0 {
			return cmp.Or(err, fmt.Errorf("%s is not ready; its last line is %q", p.Name, p.lastLine()))
		}
		for field := range strings.FieldsSeq(lines[at]) {
			name, value, _ := strings.Cut(field, "=")
			fields[name] = value
		}
		return nil
	})
	return fields, err
}

// final marks an error that waiting cannot cure.
type final struct{ error }

// poll repeats check until it succeeds. If ctx ends first, the error says what was still wrong.
func poll(ctx context.Context, check func() error) error {
	for {
		err := check()
		if stop, ok := errors.AsType[final](err); ok || err == nil {
			return stop.error
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("%w: %w", ctx.Err(), err)
		case <-time.After(pollEvery):
		}
	}
}
