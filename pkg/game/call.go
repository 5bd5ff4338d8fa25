package game

import (
	"fmt"

	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/pb"
)

// Call is a handle on a durable message that has an answer. Any entity can call any other. Whatever crashes, a call
// has exactly one outcome: its hook takes effect and answers, or it is refused and has changed nothing.
type Call[Question, Answer any] struct {
	question   Message[Question]
	answer     Message[Answer]
	onlineOnly bool
	// asksPresence is set by NewPresence.
	asksPresence bool
}

// NewCall declares a call. Those under way are stored under the name, so keep it.
func NewCall[Question, Answer any](g *Game, name string) *Call[Question, Answer] {
	checkName("call", name)
	return &Call[Question, Answer]{question: Message[Question]{name: name, game: g}, answer: Message[Answer]{name: name, game: g}}
}

// On handles the call on entities of a type. An error undoes the hook and refuses the call.
func (cl *Call[Question, Answer]) On(t *Type, hook func(c *Context, from Sender, question Question) (Answer, error)) *Call[Question, Answer] {
	name := cl.question.name
	if cl.asksPresence {
		panic(fmt.Sprintf("game: the call %q asks for a player's presence, so no hook answers it", name))
	}
	noteHook(t, "call", name, hook)
	declare("handler of call", name, t.kind.Calls, func(turn *entity.Turn, from *pb.Sender, data []byte) ([]byte, error) {
		question, err := cl.question.read(turn, data)
		if err != nil {
			return nil, err
		}
		answer, err := hook(contextOf(turn), senderOf(from), question)
		if err != nil {
			return nil, err
		}
		return encodeBounded(name, answer)
	})
	return cl
}

// OnAnswer runs on a caller of a type when its call has been answered. If the hook fails, the answer is offered again later.
func (cl *Call[Question, Answer]) OnAnswer(t *Type, hook func(c *Context, from Sender, question Question, answer Answer)) *Call[Question, Answer] {
	noteHook(t, "answer", cl.question.name, hook)
	declare("answer handler of call", cl.question.name, t.kind.Answered, cl.onReply(func(c *Context, from Sender, question Question, answer *Answer) {
		hook(c, from, question, *answer)
	}))
	return cl
}

// OnRefused runs on a caller of a type when its call has been refused. It is the place to take back what the caller
// paid. [Context.ReturnReason] says why.
func (cl *Call[Question, Answer]) OnRefused(t *Type, hook func(c *Context, addressee Sender, question Question)) *Call[Question, Answer] {
	noteHook(t, "refusal", cl.question.name, hook)
	declare("refusal handler of call", cl.question.name, t.kind.Refused, cl.onReply(func(c *Context, from Sender, question Question, _ *Answer) {
		hook(c, from, question)
	}))
	return cl
}

// OnStranded runs in place of either if the caller is gone, as [Message.OnStranded] does. answer is nil if the call was refused.
func (cl *Call[Question, Answer]) OnStranded(hook func(c *Context, question Question, answer *Answer)) *Call[Question, Answer] {
	g := cl.question.game
	noteSharedHook(g, "stranded", cl.question.name, hook)
	declare("stranded handler of call", cl.question.name, g.rules().StrandedReplies, cl.onReply(func(c *Context, _ Sender, question Question, answer *Answer) {
		hook(c, question, answer)
	}))
	return cl
}

func (cl *Call[Question, Answer]) onReply(hook func(*Context, Sender, Question, *Answer)) entity.ReplyHandler {
	return func(turn *entity.Turn, reply *pb.Parcel) error {
		question, err := cl.question.read(turn, reply.Data)
		if err != nil {
			return err
		}
		var answer *Answer
		if reply.Reason == nil {
			answer = new(Answer)
			*answer, err = cl.answer.read(turn, reply.Answer)
			if err != nil {
				return err
			}
		}
		hook(contextOf(turn), senderOf(reply.From), question, answer)
		return nil
	}
}

// OnlineOnly has the call refused with "offline", rather than wake the character of a player who is logged out.
func (cl *Call[Question, Answer]) OnlineOnly() *Call[Question, Answer] {
	cl.onlineOnly = true
	return cl
}

// Ask makes the call. It is saved together with the hook's changes, and waits for as long as the addressee cannot be reached.
// Calls may overtake each other.
func (cl *Call[Question, Answer]) Ask(c *Context, to Addressee, question Question) {
	if parcel := cl.wrap(c, to, question); parcel != nil {
		c.dispatch(parcel)
	}
}

// Pass is [Call.Ask] in the hook of a request or a call, and leaves the answer to this call. What the hook returns is
// ignored, unless it is an error. The client or the first caller gets this call's answer or refusal, after this entity's
// own OnAnswer or OnRefused has run. Pass returns values that the hook can return in turn.
//
// A client's later requests wait meanwhile. After 10 s it is told "timeout", and the call goes on.
func (cl *Call[Question, Answer]) Pass(c *Context, to Addressee, question Question) (ignored Answer, err error) {
	return ignored, c.pass(func() *pb.Parcel { return cl.wrap(c, to, question) })
}

// Forward is [Call.Pass] for an entity that only shows the way. The addressee's hook is told that the call came from the
// given sender, who also answers for what it adds to the addressee. This entity's own OnAnswer and OnRefused do not run.
func (cl *Call[Question, Answer]) Forward(c *Context, from Sender, to Addressee, question Question) (ignored Answer, err error) {
	var parcel *pb.Parcel
	err = c.pass(func() *pb.Parcel {
		parcel = cl.wrap(c, to, question)
		return parcel
	})
	if err == nil {
		parcel.From = from.message()
		parcel.HearsAnswer = false
		parcel.HearsRefusal = false
	}
	return ignored, err
}

// pass leaves the running hook's answer to the call that wrap makes, and returns why the hook will fail, if it will.
func (c *Context) pass(wrap func() *pb.Parcel) error {
	if err := c.turn().Pass(); err != nil {
		c.Fail(err)
	} else if parcel := wrap(); parcel != nil {
		world := c.world()
		c.turn().Later(func() { world.PassOn(parcel) })
		c.dispatch(parcel)
	}
	return c.turn().Failure()
}

// wrap returns nil if it has failed the hook.
func (cl *Call[Question, Answer]) wrap(c *Context, to Addressee, question Question) *pb.Parcel {
	parcel := cl.question.wrap(c, to, question)
	if parcel == nil {
		return nil
	}
	caller := c.world().Rules().TypeOf(c.state())
	parcel.Kind = pb.Parcel_CALL
	parcel.HearsAnswer = entity.Named(caller.Answered, parcel.Name) != nil
	parcel.HearsRefusal = entity.Named(caller.Refused, parcel.Name) != nil
	parcel.OnlineOnly = cl.onlineOnly
	parcel.AsksPresence = cl.asksPresence
	if cl.asksPresence && parcel.To == 0 && parcel.Address.GetType() != entity.PlayerType {
		c.Fail(fmt.Errorf("the call %q asks whether a player is online, and is not addressed to one", parcel.Name))
		return nil
	}
	return parcel
}

// UpgradeQuestion is [UpgradeMessage] for a call's question.
func UpgradeQuestion[Old, Question, Answer any](cl *Call[Question, Answer], convert func(Old) Question) *Call[Question, Answer] {
	UpgradeMessage(&cl.question, convert)
	return cl
}

// UpgradeAnswer is [UpgradeMessage] for a call's answer.
func UpgradeAnswer[Old, Question, Answer any](cl *Call[Question, Answer], convert func(Old) Answer) *Call[Question, Answer] {
	UpgradeMessage(&cl.answer, convert)
	return cl
}
