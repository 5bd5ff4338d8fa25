package ops

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"go.yaml.in/yaml/v3"

	"github.com/areamesh/areamesh/tools/internal/e2e/worldtest"
)

// describedAPI makes HTTP requests, and holds each exchange against schemas/openapi.yaml.
type describedAPI struct {
	t        *testing.T
	client   *http.Client
	document any
	compiler *jsonschema.Compiler
}

func newDescribedAPI(t *testing.T) *describedAPI {
	api := &describedAPI{t: t, client: http.DefaultClient, compiler: jsonschema.NewCompiler()}
	var parsed any
	worldtest.Check(t, yaml.Unmarshal(readProjectFile(t, "schemas/openapi.yaml"), &parsed))
	api.document = api.parse(worldtest.Must(json.Marshal(parsed)))
	closeObjects(api.document)
	api.compiler.AssertFormat()
	worldtest.Check(t, api.compiler.AddResource("openapi.json", api.document))
	return api
}

// closeObjects makes a field that is not described a mistake. The description itself leaves room for later releases.
func closeObjects(value any) {
	if object, is := value.(map[string]any); is {
		if object["type"] == "object" && object["properties"] != nil {
			object["additionalProperties"] = false
		}
		for _, inner := range object {
			closeObjects(inner)
		}
	}
}

func (api *describedAPI) parse(text []byte) any {
	api.t.Helper()
	value, err := jsonschema.UnmarshalJSON(bytes.NewReader(text))
	if err != nil {
		api.t.Fatalf("%q: %v", text, err)
	}
	return value
}

// find returns the object at a JSON pointer, or nil, and where that is once a reference has been followed.
func (api *describedAPI) find(pointer string) (object map[string]any, at string) {
	object, _ = api.document.(map[string]any)
	for _, step := range strings.Split(pointer, "/")[1:] {
		object, _ = object[strings.ReplaceAll(step, "~1", "/")].(map[string]any)
	}
	if reference, is := object["$ref"].(string); is {
		return api.find(reference)
	}
	return object, pointer
}

// validate checks a body against the request body or the response at a pointer.
func (api *describedAPI) validate(pointer string, body []byte) {
	api.t.Helper()
	_, at := api.find(pointer)
	schema, err := api.compiler.Compile("openapi.json" + at + "/content/application~1json/schema")
	if err == nil {
		err = schema.Validate(api.parse(body))
	}
	if err != nil {
		api.t.Errorf("%s does not describe %.200s: %v", pointer, body, err)
	}
}

// exchange is a request. Without a body it is a GET.
type exchange struct {
	url, body string
	headers   map[string]string
	// isLenient marks a request that is taken although the description would not allow it.
	isLenient bool
}

// send returns the status and the body of an answer, which must be one that is described.
func (api *describedAPI) send(e exchange) (status int, body string) {
	t := api.t
	t.Helper()
	method := http.MethodPost
	if e.body == "" {
		method = http.MethodGet
	}
	request := worldtest.Must(http.NewRequestWithContext(worldtest.Patiently(t), method, e.url, strings.NewReader(e.body)))
	for name, value := range e.headers {
		request.Header.Set(name, value)
	}
	response, err := api.client.Do(request)
	worldtest.Check(t, err)
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	worldtest.Check(t, err)

	operation := "#/paths/" + strings.ReplaceAll(templateOf(request.URL), "/", "~1") + "/" + strings.ToLower(method)
	described, at := api.find(operation + "/responses/" + strconv.Itoa(response.StatusCode))
	if described == nil || response.Header.Get("Content-Type") != "application/json" {
		t.Fatalf("%s does not describe the answer %d %s", operation, response.StatusCode, answer)
	}
	api.validate(at, answer)
	headers, _ := described["headers"].(map[string]any)
	for name := range headers {
		if response.Header.Get(name) == "" {
			t.Errorf("the answer %d %s lacks the header %s", response.StatusCode, answer, name)
		}
	}
	if response.StatusCode == http.StatusOK && e.body != "" && !e.isLenient {
		api.validate(operation+"/requestBody", []byte(e.body))
	}
	return response.StatusCode, strings.TrimSpace(string(answer))
}

func templateOf(u *url.URL) string {
	for _, prefix := range []string{"/v1/commands/", "/v1/outbox/"} {
		if strings.HasPrefix(u.Path, prefix) {
			return prefix + "{name}"
		}
	}
	return u.Path
}

// want requires a status, and some words in the body, whose fields it returns.
func (api *describedAPI) want(e exchange, wantStatus int, words string) (fields map[string]any) {
	api.t.Helper()
	status, body := api.send(e)
	if status != wantStatus || !strings.Contains(body, words) {
		api.t.Errorf("%s with %.100q gives %d %s, want %d with %q", e.url, e.body, status, body, wantStatus, words)
	}
	worldtest.Check(api.t, json.Unmarshal([]byte(body), &fields))
	return fields
}

// loginRoutes needs a session service that takes guests, and limits an account to five requests.
func (api *describedAPI) loginRoutes(base string) {
	post := func(path, body string) exchange { return exchange{url: base + "/v1/" + path, body: body} }
	first := api.want(post("login", `{"name": "Guest", "character": "Mage", "clientVersion": "1"}`), 200, "guestKey")
	as := func(character string) string {
		return fmt.Sprintf(`{"name": "Guest", "guestKey": %q, "character": %q}`, first["guestKey"], character)
	}
	api.want(post("resume", fmt.Sprintf(`{"resumeToken": %q}`, first["resumeToken"])), 200, "token")
	api.want(post("characters", as("")), 200, "Mage")
	api.want(post("characters/delete", as("Bard")), 404, "not_found")
	api.want(post("characters/delete", as("Mage")), 200, "{}")
	worldtest.Eventually(api.t, "the account is limited", func() bool {
		status, _ := api.send(post("characters", as("")))
		return status == http.StatusTooManyRequests
	})
	for _, path := range []string{"login", "resume", "characters", "characters/delete"} {
		api.want(post(path, `5`), 400, "invalid")
		api.want(post(path, `{"name": "Guest", "character": "", "guestKey": "made up"}`), 401, "unauthorized")
		api.want(post(path, strings.Repeat(" ", 5000)), 413, "too_large")
		fromPage := post(path, `{}`)
		fromPage.headers = map[string]string{"Origin": "https://elsewhere.test"}
		api.want(fromPage, 403, "forbidden")
	}
}
