package natsstore

import (
	"context"
	"encoding/json"
	"fmt"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/areamesh/areamesh/internal/base/task"
	"github.com/areamesh/areamesh/internal/storage/store"
)

const (
	// A request sent during an election is dropped, so waiting longer is no use.
	requestTimeout = 2 * time.Second
	// Reads are repeated for long enough to outlast an election.
	readPatience = 12 * time.Second
)

// stream talks to one JetStream stream. It calls the API itself, because
// nats.go has no leader read, no batched read, and repeats some writes.
type stream struct {
	conn   *nats.Conn
	name   string
	prefix string // of its subjects, with the final dot
	// guarded is nil unless the store has a Guard.
	guarded *guardedStream
	// roundTrip is how long the latest read took to be answered, in nanoseconds.
	roundTrip atomic.Int64
}

// record is a stored message.
type record struct {
	subject  string
	sequence uint64
	header   nats.Header
	data     []byte
	// storedAt is set only in what was read from the leader.
	storedAt time.Time
}

// reply holds the fields that we use of any of the API's answers.
type reply struct {
	Error    *jetstream.APIError    `json:"error"`
	Sequence uint64                 `json:"seq"`
	Time     time.Time              `json:"ts"`
	Config   jetstream.StreamConfig `json:"config"`
	Cluster  struct {
		Leader string `json:"leader"`
		// Replicas leaves out the node that answers, if that knows of a leader.
		Replicas []struct {
			Name    string `json:"name"`
			Current bool   `json:"current"`
		} `json:"replicas"`
	} `json:"cluster"`
	State struct {
		Messages      uint64            `json:"messages"`
		FirstSequence uint64            `json:"first_seq"`
		LastSequence  uint64            `json:"last_seq"`
		LastTime      time.Time         `json:"last_ts"`
		Subjects      map[string]uint64 `json:"subjects"`
	} `json:"state"`
	// Total counts the subjects on all pages.
	Total   int `json:"total"`
	Message struct {
		Subject  string    `json:"subject"`
		Sequence uint64    `json:"seq"`
		Header   []byte    `json:"hdrs"`
		Data     []byte    `json:"data"`
		Time     time.Time `json:"time"`
	} `json:"message"`
}

// isFromFollower reports that a stream's state was told by a node that does not lead it. NATS lets one answer while
// the stream has no leader, or just after the node has joined. If it came with an empty folder, it says that the stream is empty.
func (r *reply) isFromFollower() bool {
	for _, other := range r.Cluster.Replicas {
		if other.Name == r.Cluster.Leader {
			return true
		}
	}
	return r.Config.Replicas > 1 && r.Cluster.Leader == ""
}

// query selects stored messages.
type query struct {
	LastOf   string `json:"last_by_subj,omitempty"`
	NextOf   string `json:"next_by_subj,omitempty"`
	From     uint64 `json:"seq,omitempty"`
	Batch    int    `json:"batch,omitempty"`
	MaxBytes int    `json:"max_bytes,omitempty"`
}

// send makes exactly one request.
func (s *stream) send(ctx context.Context, msg *nats.Msg) (reply, error) {
	if err := s.guarded.checkStopped(); err != nil {
		return reply{}, err
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	var answer reply
	response, err := s.conn.RequestMsgWithContext(ctx, msg)
	if err == nil {
		err = json.Unmarshal(response.Data, &answer)
	}
	if err == nil && answer.Error != nil {
		err = answer.Error
	}
	if err != nil {
		return reply{}, fmt.Errorf("%s: %w", s.name, classify(err))
	}
	return answer, nil
}

func (s *stream) publish(ctx context.Context, name string, header nats.Header, data []byte) (uint64, error) {
	floor, err := s.guarded.permit(ctx)
	if err != nil {
		return 0, err
	}
	sentAt := time.Now()
	answer, err := s.send(ctx, &nats.Msg{Subject: s.prefix + name, Header: header, Data: data})
	s.guarded.noteWrite(err, time.Since(sentAt))
	if err != nil {
		return 0, err
	}
	if answer.Sequence == 0 {
		return 0, fmt.Errorf("%s: %w: the reply is no acknowledgement", s.name, store.ErrUnknown)
	}
	if err := s.guarded.acknowledged(answer.Sequence, floor); err != nil {
		return 0, err
	}
	return answer.Sequence, nil
}

func expecting(sequence uint64) nats.Header {
	return nats.Header{jetstream.ExpectedLastSubjSeqHeader: {strconv.FormatUint(sequence, 10)}}
}

// call makes one request to the stream's leader.
func (s *stream) call(ctx context.Context, operation string, request any) (reply, error) {
	data, err := json.Marshal(request)
	if err != nil {
		return reply{}, err
	}
	return s.send(ctx, &nats.Msg{Subject: "$JS.API.STREAM." + operation + "." + s.name, Data: data})
}

// timedCall is call for a read, whose round trip it notes.
func (s *stream) timedCall(ctx context.Context, operation string, request any) (reply, error) {
	sent := time.Now()
	answer, err := s.call(ctx, operation, request)
	if err == nil {
		s.roundTrip.Store(int64(time.Since(sent)))
	}
	return answer, err
}

// ask repeats a call that changes nothing until the leader answers it.
func (s *stream) ask(ctx context.Context, operation string, request any) (answer reply, err error) {
	err = retry(ctx, readPatience, func(ctx context.Context) (err error) {
		answer, err = s.timedCall(ctx, operation, request)
		if answer.isFromFollower() {
			return fmt.Errorf("%s: %w: a node answered that is not the stream's leader", s.name, store.ErrUnknown)
		}
		return err
	})
	return answer, err
}

// info returns the stream's settings and state, from its leader.
func (s *stream) info(ctx context.Context) (reply, error) {
	return s.ask(ctx, "INFO", struct{}{})
}

// describe is info from whichever node answers, so it works without a leader. Its state may be far behind.
func (s *stream) describe(ctx context.Context) (answer reply, err error) {
	err = retry(ctx, readPatience, func(ctx context.Context) (err error) {
		answer, err = s.timedCall(ctx, "INFO", struct{}{})
		return err
	})
	return answer, err
}

// get reads one message from the leader.
func (s *stream) get(ctx context.Context, q query) (record, error) {
	answer, err := s.ask(ctx, "MSG.GET", q)
	if err != nil {
		return record{}, err
	}
	stored := answer.Message
	found := record{subject: stored.Subject, sequence: stored.Sequence, data: stored.Data, storedAt: stored.Time}
	if len(stored.Header) > 0 {
		found.header, err = nats.DecodeHeadersMsg(stored.Header)
		if err != nil {
			return record{}, fmt.Errorf("%s: message %d: %w", s.name, stored.Sequence, err)
		}
	}
	return found, nil
}

// last reads a subject's last message from the leader. Where there is no other server, a direct read does that
// at a third of the cost. It does not say why it has found nothing, so the leader is asked then after all.
func (s *stream) last(ctx context.Context, subject string) (record, error) {
	if s.guarded.hasOneCopy() && s.conn.ConnectedClusterName() == "" && s.guarded.checkStopped() == nil {
		if found, err := s.peek(ctx, subject); err == nil {
			return found, nil
		}
	}
	return s.get(ctx, query{LastOf: subject})
}

// peek reads a subject's last message from any replica, and asks only once.
func (s *stream) peek(ctx context.Context, subject string) (record, error) {
	return s.askReplica(ctx, query{LastOf: subject})
}

// askReplica reads one message from any replica, and asks only once.
func (s *stream) askReplica(ctx context.Context, q query) (record, error) {
	request, err := json.Marshal(q)
	if err != nil {
		return record{}, err
	}
	ctx, cancel := context.WithTimeout(ctx, replicaTimeout+2*time.Duration(s.roundTrip.Load()))
	defer cancel()
	found, err := s.conn.RequestWithContext(ctx, "$JS.API.DIRECT.GET."+s.name, request)
	if err != nil {
		return record{}, fmt.Errorf("%s: %w: %w", s.name, store.ErrUnknown, err)
	}
	sequence := number(found.Header, jetstream.SequenceHeader)
	if sequence == 0 { // a status message
		return record{}, fmt.Errorf("%s: %w", s.name, store.ErrNotFound)
	}
	return record{subject: found.Header.Get(jetstream.SubjectHeader), sequence: sequence, header: found.Header, data: found.Data}, nil
}

// retry repeats an operation that is safe to repeat while it fails for a
// passing reason, and gives up after patience.
func retry(ctx context.Context, patience time.Duration, try func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	var backoff task.Backoff
	for {
		err := try(ctx)
		if !store.Transient(err) {
			return err
		}
		if ended := backoff.Wait(ctx); ended != nil {
			return fmt.Errorf("%w: %w", ended, err)
		}
	}
}
