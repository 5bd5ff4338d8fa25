package holder

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/model/saved"
	"github.com/areamesh/areamesh/internal/protocol/wire"
	"github.com/areamesh/areamesh/schemas"
)

const (
	// keptAnswerBytes bounds the data of a player's remembered answers. Their ids are always kept.
	keptAnswerBytes = 16 << 10
	// maxCounterDigits keeps timestamps and random numbers from being taken for counters.
	maxCounterDigits = 9
	// contentDigits is the length of a requestKey's content.
	contentDigits = 8
)

// requestKey tells a request from every other of its character. A client's id alone cannot, since clients
// use ids again. Within the holder the key, as a string, stands in place of the id. So it goes wherever the
// request or its answer goes, and an answer that comes back late is never taken for another request's.
type requestKey struct {
	// id is the client's.
	id string
	// content is a digest of what was asked, and login names the login that asked. Both are empty in
	// what version 1 of the stored format holds.
	content, login string
	// fleeting is set if the game wants what the answer says forgotten at the logout.
	fleeting bool
}

// fleetingMark ends the text of such a key.
const fleetingMark = "?"

func (k requestKey) String() string {
	text := k.id + "\x00" + k.content + "@" + k.login
	if k.fleeting {
		return text + fleetingMark
	}
	return text
}

func parseRequestKey(text string) requestKey {
	// The client's id may hold a NUL too, but the rest cannot.
	end := strings.LastIndexByte(text, 0)
	content, login, found := strings.Cut(text[end+1:], "@")
	if end < 0 || !found || len(content) != contentDigits {
		return requestKey{id: text}
	}
	login, fleeting := strings.CutSuffix(login, fleetingMark)
	return requestKey{id: text[:end], content: content, login: login, fleeting: fleeting}
}

// isCounter reports whether the id is a small number, as from a client that counts from 1 at each login.
func (k requestKey) isCounter() bool {
	digits := strings.TrimPrefix(k.id, wire.NumericIDPrefix)
	return len(digits) <= maxCounterDigits && strings.Trim(digits, "0123456789") == ""
}

// repeats reports whether a request is an earlier one, sent again.
func (k requestKey) repeats(earlier requestKey) bool {
	if k.id != earlier.id {
		return false
	}
	if earlier.content == "" {
		return true
	}
	return k.content == earlier.content && (k.login == earlier.login || !k.isCounter())
}

// withKey returns a copy of a gateway's request, with its key in place of its id.
func (p *Resident) withKey(numbered *schemas.NumberedRequest) *schemas.NumberedRequest {
	key := requestKey{
		id:       numbered.Request.Id,
		content:  fmt.Sprintf("%0*x", contentDigits, wire.RequestDigest(numbered.Request)),
		login:    strconv.FormatUint(p.Player.Connection.GetLogin(), 36),
		fleeting: p.Kind.Fleeting[numbered.Request.GetCall().GetName()],
	}
	// A request that is under way keeps its key, even if another build of the game has taken over since.
	if pending := parseRequestKey(p.Player.PendingRequest); key.repeats(pending) {
		key.fleeting = pending.fleeting
	}
	return &schemas.NumberedRequest{
		Number: numbered.Number, Watched: numbered.Watched, WatchedUnknown: numbered.WatchedUnknown,
		Request: &schemas.Request{Id: key.String(), Kind: numbered.Request.Kind},
	}
}

// forClient returns an answer under the id that the client gave.
func forClient(response *schemas.Response) []byte {
	response = proto.CloneOf(response)
	response.Id = parseRequestKey(response.Id).id
	return saved.Marshal(&schemas.ServerMessage{Kind: &schemas.ServerMessage_Response{Response: response}})
}

var errIDReused = refusal.New(refusal.IDReused, "another request of this login had the same id, so this one was not done; give each request its own id")

// recall returns the answer to a request that must not be performed, because it is a repeat or has taken
// another's id. It returns nil for a new request.
func (p *Resident) recall(keyText string) *schemas.Response {
	key := parseRequestKey(keyText)
	var refused *schemas.Response
	for _, answer := range p.Player.Answers {
		if !strings.HasPrefix(answer.Id, key.id) {
			continue
		}
		earlier := parseRequestKey(answer.Id)
		sameLogin := earlier.login == key.login
		if key.repeats(earlier) && (sameLogin || answer.Error != refusal.IDReused) {
			repeated := proto.CloneOf(answer)
			repeated.Id = keyText
			return repeated
		}
		if sameLogin && earlier.id == key.id {
			refused = Respond(keyText, nil, errIDReused)
		}
	}
	return refused
}

// remember makes an answer the newest, so that it outlives the window of requests that a gateway may resend.
func (p *Resident) remember(response *schemas.Response) {
	key := parseRequestKey(response.Id)
	answers := slices.DeleteFunc(p.Player.Answers, func(r *schemas.Response) bool {
		return strings.HasPrefix(r.Id, key.id) && key.repeats(parseRequestKey(r.Id))
	})
	if len(answers) == wire.RequestWindow {
		answers = slices.Delete(answers, 0, 1)
	}
	answers = append(answers, response)
	size := 0
	for i, answer := range slices.Backward(answers) {
		size += len(answer.Data) + len(answer.Message)
		if size > keptAnswerBytes {
			answers[i] = withoutContent(answer)
		}
	}
	p.Player.Answers = answers
}

// withoutContent keeps only what stops a repeat from taking effect.
func withoutContent(answer *schemas.Response) *schemas.Response {
	switch {
	case len(answer.Data) > 0:
		return &schemas.Response{Id: answer.Id, Error: refusal.AnswerExpired}
	case answer.Message != "":
		return &schemas.Response{Id: answer.Id, Error: answer.Error}
	}
	return answer
}

// forgetFleeting comes before an entity goes to the vault.
func (p *Resident) forgetFleeting() {
	for i, answer := range p.Player.GetAnswers() {
		if parseRequestKey(answer.Id).fleeting {
			p.Player.Answers[i] = withoutContent(answer)
		}
	}
}

// ForgetCounters is for a new login, which no counter of an earlier one can be repeated in.
func (p *Resident) ForgetCounters() {
	p.Player.Answers = slices.DeleteFunc(p.Player.Answers, func(r *schemas.Response) bool { return parseRequestKey(r.Id).isCounter() })
}
