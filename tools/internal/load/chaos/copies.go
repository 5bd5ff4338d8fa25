package chaos

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"maps"
	"slices"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/areamesh/areamesh/tools/internal/run/cluster"
)

// streamCopy describes, by sequence, the messages that one node holds of a stream.
type streamCopy map[uint64]string

// compareCopies ends the services, and checks that every NATS node holds the same messages.
// A node that had lost some would otherwise go unnoticed for as long as it did not lead.
func (r *run) compareCopies(ctx context.Context) error {
	for _, service := range cluster.Services {
		r.supervisor.retire(service)
	}
	for _, stream := range r.streams {
		var differences []string
		// A write that was on its way when its service ended may land between two readings.
		for range 2 {
			held := map[string]streamCopy{}
			for _, node := range r.Members(cluster.NATS) {
				err := r.awaitTrying(ctx, patience, func(ctx context.Context) (err error) {
					held[node.Name], err = r.readCopy(ctx, stream, node.Name)
					return err
				})
				if err != nil {
					return fmt.Errorf("reading stream %s on %s: %w", stream, node.Name, err)
				}
			}
			differences = differencesOf(held)
			if len(differences) == 0 {
				break
			}
		}
		if len(differences) > 0 {
			r.report.Problems = append(r.report.Problems,
				fmt.Sprintf("the nodes' copies of stream %s differ in %d messages, first in %s", stream, len(differences), differences[0]))
		}
	}
	return nil
}

// readCopy makes a node the stream's leader, and reads the stream from it. It leaves out messages that expire.
func (r *rig) readCopy(ctx context.Context, name, node string) (streamCopy, error) {
	js, err := jetstream.New(r.conn)
	if err != nil {
		return nil, err
	}
	info, err := streamInfo(ctx, js, name)
	if err != nil || info.Config.MaxAge > 0 {
		return nil, err
	}
	if info.Cluster.Leader != node {
		request := map[string]any{"placement": map[string]string{"preferred": node}}
		err := r.askStream(ctx, "LEADER.STEPDOWN", name, request, &struct{}{})
		return nil, errors.Join(errors.New("it does not lead yet"), err)
	}
	held := streamCopy{}
	for after := uint64(0); ; {
		var answer struct {
			Message struct {
				Subject  string `json:"subject"`
				Sequence uint64 `json:"seq"`
				Header   []byte `json:"hdrs"`
				Data     []byte `json:"data"`
			} `json:"message"`
		}
		// Unlike the reads of nats.go, this one is answered by the leader alone.
		err := r.askStream(ctx, "MSG.GET", name, map[string]any{"seq": after + 1, "next_by_subj": ">"}, &answer)
		if errors.Is(err, jetstream.ErrMsgNotFound) {
			break
		}
		if err != nil {
			return nil, err
		}
		found := answer.Message
		after = found.Sequence
		if !bytes.Contains(found.Header, []byte(jetstream.MsgTTLHeader)) {
			held[found.Sequence] = fmt.Sprintf("%s with checksum %08x", found.Subject, crc32.ChecksumIEEE(found.Data))
		}
	}
	info, err = streamInfo(ctx, js, name)
	if err == nil && info.Cluster.Leader != node {
		err = errors.New("it has stopped leading")
	}
	return held, err
}

func streamInfo(ctx context.Context, js jetstream.JetStream, name string) (*jetstream.StreamInfo, error) {
	ctx, cancel := context.WithTimeout(ctx, tryTimeout)
	defer cancel()
	stream, err := js.Stream(ctx, name)
	if err != nil {
		return nil, err
	}
	if stream.CachedInfo().Cluster == nil {
		return nil, errors.New("it has no leader")
	}
	return stream.CachedInfo(), nil
}

// askStream makes a request of the JetStream API that nats.go has no method for.
func (r *rig) askStream(ctx context.Context, operation, stream string, request, answer any) error {
	ctx, cancel := context.WithTimeout(ctx, tryTimeout)
	defer cancel()
	data, err := json.Marshal(request)
	if err != nil {
		return err
	}
	reply, err := r.conn.RequestWithContext(ctx, "$JS.API.STREAM."+operation+"."+stream, data)
	if err != nil {
		return err
	}
	var refusal struct {
		Error *jetstream.APIError `json:"error"`
	}
	if json.Unmarshal(reply.Data, &refusal) == nil && refusal.Error != nil {
		return refusal.Error
	}
	return json.Unmarshal(reply.Data, answer)
}

// differencesOf describes, in order, each message that the nodes do not all hold alike.
func differencesOf(held map[string]streamCopy) (differences []string) {
	nodes := slices.Sorted(maps.Keys(held))
	all := streamCopy{}
	for _, node := range nodes {
		maps.Copy(all, held[node])
	}
	for _, sequence := range slices.Sorted(maps.Keys(all)) {
		if !slices.ContainsFunc(nodes, func(node string) bool { return held[node][sequence] != all[sequence] }) {
			continue
		}
		text := fmt.Sprintf("message %d", sequence)
		for _, node := range nodes {
			text += fmt.Sprintf(", %s: %s", node, cmp.Or(held[node][sequence], "none"))
		}
		differences = append(differences, text)
	}
	return differences
}
