package lockstep

import (
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/process/bus"
)

// bulkBus carries inputs, frames, updates and mail. It is its own inbox, and delivers during Send rather than
// with the next tick, so that a hook which a test runs between two ticks sees the ghosts of the last.
type bulkBus struct {
	bus.Bus
	w         *World
	publisher bus.Publisher
	receivers map[string][]*func(bus.Message)
	// mailPrefix starts the subject of each area's mail, and is that of every host's.
	mailPrefix string
	// These are what the gateway listens to.
	updatesSubject, watchedSubject, eventSubject, feedPrefix string
}

func newBulkBus(w *World, rest bus.Bus) *bulkBus {
	subjects := w.node.Subjects
	b := &bulkBus{
		Bus: rest, w: w, receivers: map[string][]*func(bus.Message){}, mailPrefix: subjects.Mail(""),
		updatesSubject: subjects.Updates(gatewayID), watchedSubject: subjects.Watched(gatewayID), eventSubject: subjects.WorldEvent(),
		feedPrefix: strings.TrimSuffix(subjects.WholeFeed(""), ".>"),
	}
	b.publisher.Bus = b
	return b
}

func (b *bulkBus) Send(m bus.Message) {
	m.Data = slices.Clone(m.Data)
	if b.w.Faults.LoseMail != nil && strings.HasPrefix(m.Subject, b.mailPrefix) {
		b.sendMailUnlessLost(m)
		return
	}
	b.deliver(m)
	b.w.receiveAsGateway(m)
}

// sendMailUnlessLost addresses each area by itself, so that some can miss what is sent to all.
func (b *bulkBus) sendMailUnlessLost(m bus.Message) {
	w := b.w
	mail := &pb.Mail{}
	w.fail(proto.Unmarshal(m.Data, mail))
	for a := range w.host.Areas {
		own := w.node.Subjects.Mail(a.ID)
		if (m.Subject == own || m.Subject == b.mailPrefix) && !w.Faults.LoseMail(a.ID, mail) {
			b.deliver(bus.Message{Subject: own, Data: m.Data})
		}
	}
}

func (b *bulkBus) deliver(m bus.Message) {
	for _, receive := range b.receivers[m.Subject] {
		(*receive)(m)
	}
}

func (b *bulkBus) NewInbox(int) bus.Inbox { return bulkInbox{b.Bus.NewInbox(0), b} }

// bulkInbox subscribes to its bus, without wildcards. The Inbox in it stays empty.
type bulkInbox struct {
	bus.Inbox
	bulk *bulkBus
}

func (in bulkInbox) Subscribe(subject string, receive func(bus.Message)) (cancel func(), err error) {
	receivers := in.bulk.receivers
	receivers[subject] = append(receivers[subject], &receive)
	return func() {
		receivers[subject] = slices.DeleteFunc(receivers[subject], func(other *func(bus.Message)) bool { return other == &receive })
		if len(receivers[subject]) == 0 {
			delete(receivers, subject)
		}
	}, nil
}
