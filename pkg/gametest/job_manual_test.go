package gametest_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/pkg/gametest"
)

func addVouchers(g *game.Game, coins *game.Trait[int], shop string) *game.Job[string, int] {
	redeem := game.NewJob(g, "redeem", game.JobOptions{}, func(ctx context.Context, run game.JobRun, voucher string) (worth int, err error) {
		request, err := http.NewRequestWithContext(ctx, http.MethodPost, shop+"/redeem", strings.NewReader(voucher))
		if err != nil {
			return 0, err
		}
		// The function may run twice. By this the shop can tell a repeat, and give the same answer.
		request.Header.Set("Idempotency-Key", run.ID)
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			return 0, err
		}
		defer response.Body.Close()
		switch response.StatusCode {
		case http.StatusOK:
			err = json.NewDecoder(response.Body).Decode(&worth)
			return worth, err
		case http.StatusNotFound:
			return 0, game.Refuse("bad_voucher", "there is no such voucher")
		}
		return 0, fmt.Errorf("the shop says %s", response.Status)
	})
	redeem.OnDone(g.Player(), func(c *game.Context, _ string, worth int) { coins.Set(c, coins.Get(c)+worth) })
	game.OnRequest(g, "redeem", redeem.Pass)
	return redeem
}

func TestTheManualsJobRedeemsAVoucherOverHTTP(t *testing.T) {
	example := regexp.MustCompile(`(?ms)^func addVouchers.*?^}`)
	read := func(path string) string {
		text, err := os.ReadFile(path)
		must(t, err)
		return example.FindString(string(text))
	}
	want(t, "the manual's example", read("../../docs/jobs.md"), read("job_manual_test.go"))

	// The shop fails each key the first time.
	var keys sync.Map
	shop := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		voucher, _ := io.ReadAll(r.Body)
		_, isRepeat := keys.LoadOrStore(r.Header.Get("Idempotency-Key"), true)
		switch {
		case !isRepeat:
			w.WriteHeader(http.StatusBadGateway)
		case string(voucher) != "SPRING":
			w.WriteHeader(http.StatusNotFound)
		default:
			fmt.Fprint(w, 50)
		}
	}))
	defer shop.Close()
	g := game.New()
	coins := game.NewTrait(g, "coins", 0)
	g.Player().With(coins)
	redeem := addVouchers(g, coins, shop.URL)
	w := gametest.New(t, g, gametest.Options{})
	w.RunForReal(redeem)
	ada := w.Join("Ada")
	wantAnswer(t, ada, "redeem", "SPRING", 50)
	wantRefused(t, ada.Call("redeem", "WINTER", nil), "bad_voucher", "no such voucher")
	want(t, "the coins", coins.Get(ada.Entity()), 50)
}
