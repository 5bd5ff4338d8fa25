package web_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"

	"github.com/areamesh/areamesh/tools/web"
)

// A game's own site can serve the SDK that matches its servers, for its pages to import.
func Example() {
	site := http.NewServeMux()
	site.Handle("GET /sdk/", http.FileServerFS(web.Files))

	answer := httptest.NewRecorder()
	site.ServeHTTP(answer, httptest.NewRequest(http.MethodGet, "/sdk/index.js", nil))
	fmt.Println(answer.Code)
	// Output: 200
}
