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
)

const (
	loginTimeout    = 15 * time.Second
	maxRetrySeconds = 60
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
	Token       []byte `json:"token"`
	ResumeToken string `json:"resumeToken"`
	GuestKey    string `json:"guestKey"`
}

func (c *Client) logIn(ctx context.Context) (credentials, error) {
	return c.post(ctx, "/v1/login", c.options.JWT, map[string]string{
		"name": c.options.Name, "character": c.options.Character, "clientVersion": c.options.ClientVersion, "guestKey": c.options.GuestKey,
	})
}

func (c *Client) resume(ctx context.Context) ([]byte, error) {
	answer, err := c.post(ctx, "/v1/resume", "", map[string]string{"resumeToken": c.login.ResumeToken})
	return answer.Token, err
}

func (c *Client) post(ctx context.Context, path, token string, fields map[string]string) (credentials, error) {
	ctx, cancel := task.WithTimeout(ctx, loginTimeout)
	defer cancel()
	body, _ := json.Marshal(fields)
	url := strings.TrimSuffix(c.options.URL, "/") + path
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, url, bytes.NewReader(body))
	if err != nil {
		return credentials{}, err
	}
	request.Header.Set("Content-Type", "application/json")
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+strings.TrimSpace(token))
	}
	response, err := c.options.HTTPClient.Do(request)
	if err != nil {
		return credentials{}, err
	}
	defer response.Body.Close()
	var answer struct {
		credentials
		Error, Message string
	}
	err = json.NewDecoder(io.LimitReader(response.Body, 64<<10)).Decode(&answer)
	switch {
	case response.StatusCode == http.StatusTooManyRequests:
		seconds, _ := strconv.Atoi(response.Header.Get("Retry-After"))
		why := refusal.New(refusal.RateLimited, "%s", cmp.Or(answer.Message, "too many logins"))
		return credentials{}, &RateLimitError{RetryAfter: time.Duration(min(max(seconds, 1), maxRetrySeconds)) * time.Second, refused: why}
	case answer.Error != "":
		return credentials{}, refusal.New(answer.Error, "%s", answer.Message)
	case err != nil || len(answer.Token) == 0:
		return credentials{}, fmt.Errorf("%s answered %s with no connect token; is it the login service?", request.URL.Redacted(), response.Status)
	}
	return answer.credentials, nil
}
