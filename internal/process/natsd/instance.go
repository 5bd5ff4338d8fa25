package natsd

import (
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"github.com/areamesh/areamesh/internal/base/disk"
)

const (
	startTimeout = time.Minute
	// storageStopTimeout is longer than NATS itself waits for the parts of JetStream.
	storageStopTimeout = 15 * time.Second
)

// instance is one run of the NATS server, from a start to the next.
type instance struct {
	nats *server.Server
	log  *logger
	// conn carries the keeper's reports.
	conn *nats.Conn
}

// startInstance returns once the server accepts clients. It raises wake when a write fails.
func startInstance(config *server.Options, log *slog.Logger, wake chan<- struct{}) (*instance, error) {
	inner, err := server.NewServer(config)
	if err != nil {
		return nil, err
	}
	i := &instance{nats: inner, log: &logger{log: log, fatal: make(chan string, 1), wake: wake}}
	inner.SetLogger(i.log, false, false)
	inner.Start()
	err = i.awaitReady()
	if err == nil {
		i.conn, err = nats.Connect("", nats.InProcessServer(inner), nats.Name("disk reports"), nats.Timeout(startTimeout), nats.MaxReconnects(-1))
	}
	if err != nil {
		i.stop()
		return nil, err
	}
	return i, nil
}

func (i *instance) awaitReady() error {
	for deadline := time.Now().Add(startTimeout); time.Now().Before(deadline); {
		ready := i.nats.ReadyForConnections(50 * time.Millisecond)
		select {
		case reason := <-i.log.fatal:
			return errors.New(reason)
		default:
		}
		if ready {
			return nil
		}
	}
	return fmt.Errorf("not ready after %v", startTimeout)
}

// storageFailure returns why the server's JetStream is no longer whole, or nil.
func (i *instance) storageFailure() error {
	if failure := i.log.writeFailure.Load(); failure != nil {
		return *failure
	}
	if !i.nats.JetStreamEnabled() {
		return errors.New("NATS has turned JetStream off")
	}
	return nil
}

// stopStorage closes JetStream's files. Clients stay connected, and their messages go on.
func (i *instance) stopStorage() error {
	if err := i.nats.ShutdownJetStream(); err != nil {
		return err
	}
	// That returns at once if NATS has begun the same by itself, as a cluster's node does on a full disk.
	for deadline := time.Now().Add(storageStopTimeout); i.nats.JetStreamConfig() != nil; time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			return fmt.Errorf("JetStream has not stopped after %v", storageStopTimeout)
		}
	}
	return nil
}

func (i *instance) stop() {
	if i.conn != nil {
		i.conn.Close()
	}
	i.nats.Shutdown()
	i.nats.WaitForShutdown()
}

// logger passes the server's log to slog. The log is also the only place where NATS tells at once of a
// start or a write that has failed.
type logger struct {
	log   *slog.Logger
	fatal chan string
	// writeFailure is the first, or nil.
	writeFailure atomic.Pointer[error]
	wake         chan<- struct{}
}

func (l *logger) Tracef(string, ...any)           {}
func (l *logger) Debugf(string, ...any)           {}
func (l *logger) Noticef(format string, v ...any) { l.log.Debug(fmt.Sprintf(format, v...)) }

func (l *logger) Warnf(format string, v ...any) {
	l.noteWriteFailure(format, v)
	l.log.Warn(fmt.Sprintf(format, v...))
}

func (l *logger) Errorf(format string, v ...any) {
	l.noteWriteFailure(format, v)
	l.log.Error(fmt.Sprintf(format, v...))
}

func (l *logger) Fatalf(format string, v ...any) {
	l.Errorf(format, v...)
	select {
	case l.fatal <- fmt.Sprintf(format, v...):
	default:
	}
}

func (l *logger) noteWriteFailure(format string, v []any) {
	noRoom := slices.IndexFunc(v, func(value any) bool {
		err, isError := value.(error)
		return isError && disk.IsFull(err)
	})
	var failure error
	switch {
	case noRoom >= 0:
		failure = v[noRoom].(error)
	case strings.Contains(strings.ToLower(format), "critical write error"):
		failure = fmt.Errorf(format, v...)
	default:
		return
	}
	l.writeFailure.CompareAndSwap(nil, &failure)
	raise(l.wake)
}

// raise leaves a signal in a channel with room for one.
func raise(signal chan<- struct{}) {
	select {
	case signal <- struct{}{}:
	default:
	}
}
