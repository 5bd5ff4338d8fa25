package game

// IgnoreRefusals declares that the call may be refused with nobody to hear of it, which is otherwise logged as a failed hook.
// It suits news that matters only to an addressee who is there, as with [Call.OnlineOnly]. Unlike an OnRefused hook that
// does nothing, it sends no refusal back, so none waits in the mailbox of a caller who has logged out.
func (cl *Call[Question, Answer]) IgnoreRefusals() *Call[Question, Answer] {
	cl.question.game.rules().IgnoredRefusals[cl.question.name] = true
	return cl
}
