// Package refusal is the error that crosses process boundaries: a stable code and a sentence.
package refusal

import (
	"errors"
	"fmt"
	"strings"
)

// Stable codes. Clients and tools match on them.
const (
	Invalid     = "invalid"
	TooLarge    = "too_large"
	NotFound    = "not_found"
	Forbidden   = "forbidden"
	RateLimited = "rate_limited"
	Internal    = "internal"
	// Unavailable means that nobody answered; asking again later may work.
	Unavailable = "unavailable"
	// Busy means that something else has the entity or the service just now.
	Busy         = "busy"
	NotHere      = "not_here"
	AreaFull     = "area_full"
	AreaOffline  = "area_offline"
	MailboxFull  = "mailbox_full"
	Overlap      = "overlap"
	Timeout      = "timeout"
	UnknownScene = "unknown_scene"
	RoomFull     = "room_full"
	RoomClosed   = "room_closed"
	RoomPrivate  = "room_private"
	NoWayBack    = "no_way_back"
	StorageFull  = "storage_full"
	WorldFull    = "world_full"
	Aborted      = "aborted"
	// Replaced means that the account has logged in or resumed since.
	Replaced           = "replaced"
	SessionExpired     = "session_expired"
	Unauthorized       = "unauthorized"
	UnknownRequest     = "unknown_request"
	AnswerExpired      = "answer_expired"
	UnsupportedVersion = "unsupported_version"
	// IDReused refuses a request that has the id of another.
	IDReused = "id_reused"
	// NoHandler sends a durable message back from an addressee that does not take it.
	NoHandler = "no_handler"
	// Unknown is the reason of a returned message that was stored without one.
	Unknown = "unknown"
	// Cheating ends a connection that has broken the limits too often.
	Cheating = "cheating"
	// Kicked ends a session at an operator's word.
	Kicked = "kicked"
	// LogoutDelayed says that the game keeps a player in the world. Their area reports when that is over.
	LogoutDelayed = "logout_delayed"
	// TooSlow ends a connection that does not take what it must be sent.
	TooSlow = "too_slow"
	// Restarting asks a client to resume at another gateway.
	Restarting = "restarting"
)

const maxMessageBytes = 512

// Error is a refusal.
type Error struct {
	Code    string
	Message string
}

func (e *Error) Error() string { return e.Message }

// New returns a refusal. Its message is cut to a bounded length of valid UTF-8.
func New(code, format string, args ...any) *Error {
	return &Error{Code: clean(code, 64), Message: clean(fmt.Sprintf(format, args...), maxMessageBytes)}
}

func clean(text string, limit int) string {
	return strings.ToValidUTF8(text[:min(len(text), limit)], "")
}

// From returns the refusal in err, or wraps any other error as Unavailable.
func From(err error) *Error {
	if refused, ok := errors.AsType[*Error](err); ok {
		return refused
	}
	return New(Unavailable, "%v", err)
}

// Passing reports whether a refusal says nothing of the request itself, so that another try may work.
func Passing(err error) bool {
	code := Code(err)
	return code == Busy || code == NotHere || code == Unavailable || code == Aborted
}

// PassingOrOffline is Passing for a caller who has no other area to try, and so waits for this one.
func PassingOrOffline(err error) bool { return Passing(err) || Code(err) == AreaOffline }

// Code returns the code of From(err), or "" for nil.
func Code(err error) string {
	if err == nil {
		return ""
	}
	return From(err).Code
}
