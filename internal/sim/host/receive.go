package host

import (
	"errors"

	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/process/bus"
	"github.com/areamesh/areamesh/internal/sim/area"
)

// These bound the messages that wait in each inbox for the next tick, and those that wait for the loop. Any more are dropped.
const (
	inboxSize       = 16384
	maxWaitingCalls = 4096
)

// subscribe lets an area's messages reach it. Calls and the console are served at once, and the rest with the next tick.
func (h *Host) subscribe(a *hostedArea) error {
	keep := func(cancel func(), err error) error {
		if err == nil {
			a.subscriptions = append(a.subscriptions, cancel)
		}
		return err
	}
	console := &console{host: h, area: a}
	return errors.Join(
		keep(h.questions.Subscribe(h.Subjects.AreaConsole(a.id), console.receive)),
		keep(h.inputInbox.Subscribe(h.Subjects.Input(a.id), func(m bus.Message) { h.receiveInputs(a, m) })),
		h.joinFeed(a),
		h.listenForWatchers(a),
		keep(h.inbox.Subscribe(h.Subjects.Mail(a.id), func(m bus.Message) { h.receiveMail(a, m) })),
		keep(h.subscribeOnLoop(h.Subjects.Area(a.id), func(m bus.Message) { h.receiveCall(a, m) })),
	)
}

func (a *hostedArea) unsubscribe() {
	for _, cancel := range a.subscriptions {
		cancel()
	}
	a.subscriptions = nil
	a.leaveFeed()
}

// deliver hands the areas the bulk traffic that has come since the last tick.
func (h *Host) deliver() {
	h.inputInbox.Deliver()
	h.inbox.Deliver()
}

// subscribeOnLoop wakes the loop for each message. One that is posted already still comes after cancel.
func (h *Host) subscribeOnLoop(subject string, receive func(bus.Message)) (cancel func(), err error) {
	return h.calls.Subscribe(subject, func(m bus.Message) {
		if h.waitingCalls.Add(1) > maxWaitingCalls {
			h.waitingCalls.Add(-1)
			h.Count("messages_dropped", 1)
			if h.droppingCalls.CompareAndSwap(false, true) {
				h.Log.Warn("dropping calls: too many are waiting for the tick loop", "subject", subject, "waiting", maxWaitingCalls)
			}
			return
		}
		h.loop.Post(func() {
			stillWaiting := h.waitingCalls.Add(-1)
			if stillWaiting < maxWaitingCalls/2 {
				h.droppingCalls.Store(false)
			}
			receive(m)
		})
	})
}

// receiveCall takes a step of a migration, a login or a neighbour's claim.
func (h *Host) receiveCall(a *hostedArea, m bus.Message) {
	call := &pb.HolderCall{}
	if a.stage != stageRunning || proto.Unmarshal(m.Data, call) != nil {
		return
	}
	h.wake(a)
	h.traceCall(a, call, m)
	a.step(area.Call(call, m.Reply))
	h.flush(a)
}

func (h *Host) receiveInputs(a *hostedArea, m bus.Message) {
	h.wake(a)
	if batch := h.inputs.Decode(m.Data); batch != nil {
		a.step(area.Inputs(batch))
	}
}

func (h *Host) receiveMail(a *hostedArea, m bus.Message) {
	h.wake(a)
	mail := &pb.Mail{}
	if proto.Unmarshal(m.Data, mail) == nil {
		a.step(area.ReceiveMail(mail))
	}
}

// listenForMail takes the letters whose senders do not know where the addressee is. They wake only an area that they concern.
func (h *Host) listenForMail() error {
	_, err := h.inbox.Subscribe(h.Subjects.Mail(""), func(m bus.Message) {
		mail := &pb.Mail{}
		if proto.Unmarshal(m.Data, mail) != nil {
			return
		}
		for _, a := range distinct(append(h.addressBook.find(mail), h.awake...)) {
			a.step(area.ReceiveMail(mail))
			h.wakeIfBusy(a)
		}
	})
	return err
}
