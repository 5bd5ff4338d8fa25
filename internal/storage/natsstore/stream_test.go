package natsstore

import (
	"testing"

	"github.com/nats-io/nats.go"

	"github.com/areamesh/areamesh/internal/testkit/natstest"
)

// A watcher that took such an answer would report every key as deleted, and never read those revisions again.
func TestANodeThatReturnedEmptyCannotSayThatAStreamIsEmpty(t *testing.T) {
	t.Parallel()
	answers := make(chan string, 3)
	// Node a answers while it knows of no leader, and then while it copies from b. At last b answers.
	answers <- `{"config": {"num_replicas": 3}, "state": {"last_seq": 0}, "cluster": {"replicas": [{"name": "a"}, {"name": "b"}, {"name": "c"}]}}`
	answers <- `{"config": {"num_replicas": 3}, "state": {"last_seq": 0}, "cluster": {"leader": "b", "replicas": [{"name": "b"}, {"name": "c"}]}}`
	answers <- `{"config": {"num_replicas": 3}, "state": {"last_seq": 7}, "cluster": {"leader": "b", "replicas": [{"name": "a"}, {"name": "c"}]}}`
	close(answers)
	conn := natstest.Connect(t, natstest.Single(t))
	// The real server leaves a name with a dot unanswered.
	s := stream{conn: conn, name: "not.real"}
	get(conn.Subscribe("$JS.API.STREAM.INFO."+s.name, func(request *nats.Msg) { _ = request.Respond([]byte(<-answers)) }))

	if head, err := s.head(t.Context(), ">"); head != 7 || err != nil {
		t.Errorf("the stream ends at %d, with %v; want 7", head, err)
	}
}
