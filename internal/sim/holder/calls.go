package holder

import (
	"cmp"
	"errors"
	"fmt"

	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/refusal"
)

// These bound a chain of calls that were passed on, since each carries those that wait for it.
const (
	maxPasses     = 32
	maxChainBytes = 64 << 10
)

var errChainTooLong = refusal.New(refusal.TooLarge,
	"a call may be passed on %d times, and those that wait for it may hold %d KiB", maxPasses, maxChainBytes>>10)

// Calls handles the parcels that are calls. A call's parcel turns into its reply in the journal entry that
// holds the hook's effect, so every call has one outcome, and its caller hears of it once.
type Calls struct {
	holder *Holder
	// running is the call whose hook has succeeded, while that hook's effects are carried out. Passing it on takes it.
	running *pb.Parcel
}

func isOfCall(p *pb.Parcel) bool { return p.Kind == pb.Parcel_CALL || p.Kind == pb.Parcel_REPLY }

// Invoke runs the hook of a call that a service has made, and that no parcel carries.
func (cs *Calls) Invoke(to *Resident, name string, data []byte) (answer []byte, err error) {
	answer, err = cs.run(to, "call", to.Kind.Calls, name, func(t *entity.Turn, handle entity.RequestHandler) ([]byte, error) {
		t.AllowPass(errors.New("a call from a service cannot be passed on"))
		return handle(t, &pb.Sender{}, data)
	})
	return answer, AsRefusal(err)
}

// handlerUse runs a handler in a turn.
type handlerUse = func(*entity.Turn, entity.RequestHandler) ([]byte, error)

// run finds the handler of a call or a command, and gives it to use in a turn of the addressee.
func (cs *Calls) run(to *Resident, hook string, handlers map[string]entity.RequestHandler, name string, use handlerUse) (answer []byte, err error) {
	errNoHook := func() error { return refusal.New(refusal.NoHandler, "a %s takes no %s %q", to.Type, hook, name) }
	handle := entity.Named(handlers, name)
	if handle == nil {
		return nil, errNoHook()
	}
	err = cs.holder.Hooks.RunHoldingEvents(to, hook, name, func(t *entity.Turn) (err error) {
		answer, err = use(t, handle)
		return err
	})
	if refusal.Code(err) == refusal.UnknownRequest {
		// Only another scene's script has the hook.
		return nil, errNoHook()
	}
	cs.saveWithParcel(to)
	return answer, err
}

// saveWithParcel keeps what a hook did to volatile traits or motion from being lost once its parcel is gone.
func (cs *Calls) saveWithParcel(r *Resident) {
	if r.unsaved != 0 && !r.Gone {
		cs.holder.Journal.MarkUnsaved(r, entity.ChangedDurable)
	}
}

func (cs *Calls) handleCall(r, to *Resident) {
	p := r.Parcel
	hook, handlers := "call", to.Kind.Calls
	if p.Command != nil {
		hook, handlers = "command", to.Kind.Commands
	}
	answer, err := cs.run(to, hook, handlers, p.Name, func(t *entity.Turn, handle entity.RequestHandler) ([]byte, error) {
		if p.Command == nil {
			t.ChargeTo(p.From)
		}
		t.AllowPass(checkChain(p))
		answer, err := handle(t, p.From, p.Data)
		cs.running = p
		return answer, cmp.Or(err, checkAnswer(p, answer))
	})
	passedOn := cs.running == nil
	cs.running = nil
	cs.trace(p, to, err)
	addressee := cs.holder.Mail.describeSender(to.Entity)
	switch {
	case err != nil:
		cs.refuse(r, addressee, refusalOfCall(err))
	case passedOn:
		cs.holder.Remove(r)
	default:
		cs.holder.effects.CallsAnswered++
		cs.reply(r, p, &pb.Parcel{From: addressee, Answer: answer})
	}
}

// TracedCommand is a run of a command's hook, for the trace that Parent names.
type TracedCommand struct {
	Parent, Name string
	Entity       uint64
	Type         string
	Err          error
}

func (cs *Calls) trace(p *pb.Parcel, to *Resident, err error) {
	if parent := p.Command.GetTrace(); parent != "" {
		effects := &cs.holder.effects
		effects.Traced = append(effects.Traced, TracedCommand{Parent: parent, Name: p.Name, Entity: to.ID, Type: to.Type, Err: AsRefusal(err)})
	}
}

// refusalOfCall leaves the cause of a failure to the log, since a game may show the reason to a player.
func refusalOfCall(err error) *refusal.Error {
	if why, refused := errors.AsType[*refusal.Error](err); refused {
		return why
	}
	return refusal.New(refusal.Internal, "the addressee's hook failed")
}

func checkChain(p *pb.Parcel) error {
	if p.Passes >= maxPasses || p.Waiting != nil && proto.Size(p) > maxChainBytes {
		return errChainTooLong
	}
	return nil
}

// checkAnswer is stricter if the answer goes on to a client or a backend.
func checkAnswer(call *pb.Parcel, answer []byte) error {
	for call.Waiting != nil {
		call = call.Waiting
	}
	if call.Baton != nil || call.Command != nil {
		return entity.CheckForClients("the answer", answer)
	}
	return entity.CheckValue("the answer", answer)
}

// passOn makes the running call or request wait for a new call.
func (cs *Calls) passOn(call *pb.Parcel) {
	running, requests := cs.running, &cs.holder.Requests
	if running == nil {
		// It is nil if a claim or a journey of the same hook has taken it.
		if answer := requests.PendingAnswer; answer != nil {
			call.Baton = &pb.Baton{Player: answer.Player, Response: Respond(answer.Response.GetId(), nil, nil)}
			requests.PendingAnswer = nil
		}
		return
	}
	cs.running = nil
	call.Passes = running.Passes + 1
	call.Waiting = running
	if running.Command != nil {
		call.Waiting = proto.CloneOf(running)
		call.Waiting.Command.PassedOn = true
	}
	if !running.HearsAnswer && !running.HearsRefusal && running.Waiting != nil {
		// Its caller only passed it on too.
		call.Waiting = running.Waiting
	}
}

func (cs *Calls) refuse(r *Resident, addressee *pb.Sender, why *refusal.Error) {
	cs.holder.effects.CallsRefused++
	cs.reply(r, r.Parcel, &pb.Parcel{From: addressee, Reason: &pb.Reason{Code: why.Code, Message: why.Message}})
}

// reply makes a parcel carry an outcome to whoever made a call. Of outcome, only From, Answer and Reason are read.
func (cs *Calls) reply(r *Resident, call, outcome *pb.Parcel) {
	reply := proto.CloneOf(call)
	reply.Kind = pb.Parcel_REPLY
	reply.From = outcome.From
	reply.Answer = outcome.Answer
	reply.Reason = outcome.Reason
	if call.Command != nil {
		// No hook will ask what the question was.
		reply.Data = nil
	}
	addressTo(reply, call.From)
	if cs.announceOutcome(r, reply) {
		return
	}
	if reply.Reason == nil && reply.HearsAnswer || reply.Reason != nil && reply.HearsRefusal {
		cs.holder.Parcels.Forward(r, reply)
		return
	}
	cs.reportIfUnheard(r, reply)
	cs.conclude(r, reply)
}

// reportIfUnheard reports a refusal that reaches neither a hook nor a client, since the caller may have paid for the call.
func (cs *Calls) reportIfUnheard(r *Resident, reply *pb.Parcel) {
	if why := reply.Reason; why != nil && reply.Waiting == nil && reply.Baton == nil && !cs.holder.Rules.IgnoredRefusals[reply.Name] {
		err := fmt.Errorf("it was refused as %s (%s), and no hook of its caller takes that", why.Code, why.Message)
		cs.holder.Hooks.Fail(r.ID, r.Type, "call "+reply.Name, err)
	}
}

// conclude comes once a reply's caller has had its say. The outcome goes on to what was passed on to that call.
func (cs *Calls) conclude(r *Resident, reply *pb.Parcel) {
	h := cs.holder
	switch {
	case reply.Waiting != nil:
		cs.reply(r, reply.Waiting, reply)
	case reply.Baton != nil:
		var err error
		if why := reply.Reason; why != nil {
			err = refusal.New(why.Code, "%s", why.Message)
		}
		answer := &pb.Baton{Player: reply.Baton.Player, Response: Respond(reply.Baton.Response.GetId(), reply.Answer, err)}
		h.Parcels.Forward(r, &pb.Parcel{Kind: pb.Parcel_ANSWER, To: answer.Player, Baton: answer, Home: reply.Home})
	default:
		h.Remove(r)
	}
}

// handleReply keeps a reply whose hook fails, since a fixed game can still take it.
func (cs *Calls) handleReply(r, caller *Resident) {
	p := r.Parcel
	if p.Command != nil {
		cs.holder.extend.Keyed.NoteOutcome(caller, p)
		cs.holder.Remove(r)
		return
	}
	hook, handle := "answer", entity.Named(caller.Kind.Answered, p.Name)
	if p.Reason != nil {
		hook, handle = "refusal", entity.Named(caller.Kind.Refused, p.Name)
	}
	if handle == nil && caller.Kind.Name == "" {
		// This build lacks the caller's type, and another may have it.
		cs.holder.Parcels.Keep(r, entity.ErrUnreadable)
		return
	}
	if handle == nil {
		cs.reportIfUnheard(r, p)
		cs.conclude(r, p)
		return
	}
	cs.offer(r, caller, hook, handle)
}

func (cs *Calls) offer(r, to *Resident, hook string, handle entity.ReplyHandler) {
	h, p := cs.holder, r.Parcel
	err := h.Hooks.RunHoldingEvents(to, hook, p.Name, func(t *entity.Turn) error {
		t.SetReturned(p.Reason)
		return handle(t, p)
	})
	if err != nil {
		if !h.Woken.deferReply(r, to) {
			h.Parcels.Keep(r, err)
		}
		return
	}
	cs.saveWithParcel(to)
	cs.conclude(r, p)
}

// abandon deals with a reply whose caller is gone.
func (cs *Calls) abandon(r *Resident) {
	h := cs.holder
	if !h.Rules.HearsStrandedReply(r.Parcel.Name) {
		cs.handleStranded(r)
		return
	}
	stranded := proto.CloneOf(r.Parcel)
	stranded.Kind = pb.Parcel_STRANDED_REPLY
	h.Parcels.Readdress(r, stranded)
	h.Parcels.strand(r)
}

func (cs *Calls) handleStranded(r *Resident) {
	h, p := cs.holder, r.Parcel
	if handle := h.Rules.StrandedReplyHook(p.Name, h.Scene); handle != nil {
		cs.offer(r, h.StandIn, "stranded", handle)
		return
	}
	err := fmt.Errorf("its outcome is dropped, with data %s and answer %s: entity %d is gone, and the call has no OnStranded hook", p.Data, p.Answer, p.To)
	h.Hooks.Fail(r.ID, r.Type, "call "+p.Name, err)
	cs.conclude(r, p)
}
