// Package refusal is the error that crosses process boundaries: a stable code and a sentence.
package refusal

import (
	"errors"
	"fmt"
	"strings"
)

// Stable codes. Clients and tools match on them.
const (
	// The request itself is wrong.

	Invalid        = "invalid"
	TooLarge       = "too_large"
	NotFound       = "not_found"
	Forbidden      = "forbidden"
	UnknownRequest = "unknown_request"
	// IDReused refuses a request that has the id of another.
	IDReused = "id_reused"
	// AnswerExpired means that a repeated request may have taken effect, and its answer is no longer kept.
	AnswerExpired = "answer_expired"

	// The world could not do it.

	// Unavailable means that nobody answered; asking again later may work.
	Unavailable = "unavailable"
	// Busy means that something else has the entity or the service just now.
	Busy = "busy"
	// NotHere means that the holder that was asked does not have the entity.
	NotHere     = "not_here"
	Aborted     = "aborted"
	Timeout     = "timeout"
	RateLimited = "rate_limited"
	AreaFull    = "area_full"
	AreaOffline = "area_offline"
	StorageFull = "storage_full"
	Internal    = "internal"
	// Quarantined means that the game's code for the request has hung before, and is not run.
	Quarantined = "quarantined"
	// Overlap refuses a claim on a volume that another entity has.
	Overlap = "overlap"

	// Why a durable message came back.

	MailboxFull = "mailbox_full"
	// NoHandler means that the addressee's type does not take the message.
	NoHandler = "no_handler"
	// Offline refuses a call that may not wake a logged-out player's character.
	Offline = "offline"
	// Unknown is the reason of a returned message that was stored without one.
	Unknown = "unknown"

	// Why the game's backend was refused.

	// KeyReused refuses a command that has the idempotency key of another.
	KeyReused = "key_reused"
	// ReceiptsFull means that the world remembers as many commands as it may.
	ReceiptsFull = "receipts_full"
	// Failed is the outcome of a command whose hook took effect, and passed it on to a call or a job that failed.
	Failed = "failed"
	// CursorExpired means that an outbox no longer has all that came after a cursor.
	CursorExpired = "cursor_expired"

	// Why a player could not change rooms.

	UnknownScene = "unknown_scene"
	RoomFull     = "room_full"
	RoomClosed   = "room_closed"
	RoomPrivate  = "room_private"
	NoWayBack    = "no_way_back"
	// TooManyRooms means that the player or the world has as many kept rooms as it may.
	TooManyRooms = "too_many_rooms"

	// Why a login was refused, or a connection ended.

	Unauthorized       = "unauthorized"
	UnsupportedVersion = "unsupported_version"
	WorldFull          = "world_full"
	SessionExpired     = "session_expired"
	// Replaced means that the account has logged in or resumed since.
	Replaced = "replaced"
	// Cheating ends a connection that has broken the limits too often.
	Cheating = "cheating"
	// Kicked ends a session at an operator's word.
	Kicked = "kicked"
	// Banned refuses or ends the login of an account that an operator has banned, and Erased ends that of an erased character.
	Banned = "banned"
	Erased = "erased"
	// TooManyCharacters refuses a login that would take an account past its limit.
	TooManyCharacters = "too_many_characters"
	// LogoutDelayed says that the game keeps a player in the world. Their area reports when that is over.
	LogoutDelayed = "logout_delayed"
	// TooSlow ends a connection that does not take what it must be sent.
	TooSlow = "too_slow"
	// LevelUnavailable is the client's own: it could not get a file that the player was waiting for.
	LevelUnavailable = "level_unavailable"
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

// ByGame wraps a refusal that the game's own code has made.
type ByGame struct{ Refusal *Error }

func (e ByGame) Error() string { return e.Refusal.Message }
func (e ByGame) Unwrap() error { return e.Refusal }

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

// Passing reports whether a refusal is of a kind that passes: it says nothing of the request itself, so another try may work.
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

// InvitesRetry reports whether a command that is refused with a code should be sent again, under the same idempotency key.
// No receipt holds such a code.
func InvitesRetry(code string) bool {
	switch code {
	case Busy, Unavailable, Internal, Quarantined, Timeout, RateLimited, StorageFull, ReceiptsFull:
		return true
	}
	return false
}

// NeedsLevels refuses a client that is too old for a scene with a level.
func NeedsLevels(scene string) *Error {
	return New(UnsupportedVersion, "scene %s has a level, which needs protocol version 2, and this client speaks only version 1: update the client", scene)
}
