package migrationrouter

import (
	"github.com/nats-io/nats.go"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"
)

// followHolds is in no queue group: every router must hear of a hold.
func (s *service) followHolds() error {
	_, err := s.Conn.Subscribe(s.Subjects.Hold(), func(m *nats.Msg) {
		var lease durationpb.Duration
		if proto.Unmarshal(m.Data, &lease) == nil {
			s.hold.Set(lease.AsDuration())
		}
	})
	return err
}
