package game

// ReturnReason says why a durable message came back.
type ReturnReason struct {
	// Code is the one that the addressee's handler gave to [Refuse], or else one of these:
	//
	//   - "not_found": the addressee is gone.
	//   - "no_handler": its type does not handle the message.
	//   - "too_large": it has no room for what the handler added, or none left for this sender.
	//   - "mailbox_full": the same, of an offline player's mailbox.
	//   - "internal": the handler failed, and the log has the cause.
	//   - "unknown": the message was stored without a reason.
	Code string
	// Message is a sentence.
	Message string
}

// ReturnReason tells a hook given to [Message.OnReturn] or [Message.OnStranded] why the addressee
// did not take the message. In any other hook it is empty.
func (c *Context) ReturnReason() ReturnReason {
	reason := c.turn().Returned()
	return ReturnReason{Code: reason.GetCode(), Message: reason.GetMessage()}
}
