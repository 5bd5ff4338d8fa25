package client

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/areamesh/areamesh/internal/base/task"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/protocol/loginqueue"
)

const (
	loginTimeout    = 15 * time.Second
	maxRetrySeconds = 60
	maxAnswerBytes  = 1 << 20
)

// RateLimitError is a login that may be tried again after a wait. It wraps an Error with the code rate_limited.
type RateLimitError struct {
	RetryAfter time.Duration
	refused    *Error
}

func (e *RateLimitError) Error() string { return e.refused.Message }
func (e *RateLimitError) Unwrap() error { return e.refused }

type credentials struct {
	PlayerID    string `json:"playerId"`
	AccountID   string `json:"accountId"`
	Token       []byte `json:"token"`
	ResumeToken string `json:"resumeToken"`
	GuestKey    string `json:"guestKey"`
}

func (o *Options) loginFields() map[string]string {
	return map[string]string{"name": o.Name, "character": o.Character, "clientVersion": o.ClientVersion, "guestKey": o.GuestKey}
}

func (c *Client) resume(ctx context.Context) ([]byte, error) {
	answer, err := c.askForToken(ctx, "/v1/resume", "", map[string]string{"resumeToken": c.login.ResumeToken})
	return answer.Token, err
}

func (c *Client) askForToken(ctx context.Context, path, jwt string, fields map[string]string) (answer credentials, err error) {
	err = c.options.post(ctx, path, jwt, fields, &answer)
	if err == nil && len(answer.Token) == 0 {
		err = fmt.Errorf("%s answered with no connect token; is it the login service?", path)
	}
	return answer, err
}

// post decodes the session service's answer into answer, or returns its refusal.
func (o *Options) post(ctx context.Context, path, jwt string, fields map[string]string, answer any) error {
	ctx, cancel := task.WithTimeout(ctx, loginTimeout)
	defer cancel()
	body, _ := json.Marshal(fields)
	url := strings.TrimSuffix(o.URL, "/") + path
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, url, bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/json")
	if jwt != "" {
		request.Header.Set("Authorization", "Bearer "+strings.TrimSpace(jwt))
	}
	response, err := o.HTTPClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	var refused loginqueue.Refusal
	body, err = io.ReadAll(io.LimitReader(response.Body, maxAnswerBytes))
	err = cmp.Or(err, json.Unmarshal(body, &refused), json.Unmarshal(body, answer))
	switch {
	case response.StatusCode == http.StatusTooManyRequests:
		seconds, _ := strconv.Atoi(response.Header.Get("Retry-After"))
		why := refusal.New(refusal.RateLimited, "%s", cmp.Or(refused.Message, "too many logins"))
		return &RateLimitError{RetryAfter: time.Duration(min(max(seconds, 1), maxRetrySeconds)) * time.Second, refused: why}
	case refused.Code != "":
		return refused.Err()
	case err != nil || response.StatusCode != http.StatusOK:
		return fmt.Errorf("%s answered %s with no connect token or other answer; is it the login service?", request.URL.Redacted(), response.Status)
	}
	return nil
}
