package ops

import (
	"fmt"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/areamesh/areamesh/internal/control/login"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/testkit/natstest"
	"github.com/areamesh/areamesh/internal/testkit/testload"
	"github.com/areamesh/areamesh/pkg/arena"
	"github.com/areamesh/areamesh/pkg/client"
	"github.com/areamesh/areamesh/tools/internal/e2e/driver"
	"github.com/areamesh/areamesh/tools/internal/e2e/worldtest"
	"github.com/areamesh/areamesh/tools/internal/ops/backup"
)

// printedAccount is what the account commands print.
type printedAccount struct {
	ID         string
	Ban        *struct{ Reason, Until string }
	Characters []struct {
		ID, Character, Name string
		Traits              map[string]any
	}
}

// summary gives each character, with how many trees it has placed if that is printed.
func (a printedAccount) summary() string {
	var lines []string
	for _, c := range a.Characters {
		lines = append(lines, fmt.Sprintf("%s=%s:%v", c.Character, c.Name, c.Traits["placed"]))
	}
	slices.Sort(lines)
	return strings.Join(lines, " ")
}

// testdata/accounts/write.mjs says what the backup holds.
func TestAccountsOfRelease01AreWholeWithoutALogin(t *testing.T) {
	testload.Parallel(t, testload.Light)
	ctx, url := t.Context(), natstest.Single(t)
	worldtest.Must(backup.Restore(ctx, natstest.Connect(t, url), worldtest.Must(backup.Load("testdata/accounts/world.backup")), "", 0))
	file := worldtest.Must(os.ReadFile("testdata/accounts/world.yaml"))
	w := worldtest.Start(t, worldtest.Options{File: string(file), Game: arena.New(), NatsURL: url})
	account := func(args ...string) printedAccount {
		t.Helper()
		return runJSON[printedAccount](t, slices.Concat([]string{"account"}, args, []string{"--nats", url})...)
	}
	status := func(route, body string) string {
		code, answer := post(t, w.LoginURL+route, body)
		return fmt.Sprint(code, " ", answer["error"])
	}
	want := func(what string, got, want any) {
		t.Helper()
		if !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v, want %+v", what, got, want)
		}
	}

	want("Ada's characters", account("show", "Mage").summary(), "=Ada:<nil> Ghost=Ghost:<nil> Mage=Mage:<nil>")
	want("Ada's export", account("export", login.Digest("name", "Ada")).summary(), "=Ada:1 Ghost=Ghost:<nil> Mage=Mage:1")
	want("Bo's export, from an area", account("export", "Bo").summary(), "=Bo:0 Rogue=Rogue:1")
	if ban := account("ban", "Ada", "--for", "72h", "--reason", "rude").Ban; ban == nil || ban.Reason != "rude" || ban.Until == "" {
		t.Errorf("the ban is %+v", ban)
	}
	refused(t, 2, "--for", "account", "ban", "Ada", "--for", "0s", "--nats", url)
	refused(t, 1, "no account or player", "account", "erase", "Nobody", "--nats", url)
	ada, bo := account("erase", "Ada"), account("erase", "Rogue")
	want("the erased characters", len(ada.Characters)+len(bo.Characters), 5)
	driver.Check(t, driver.NoTrace(ctx, w.Store, "Ghost", "Mage", "Rogue"))
	for _, c := range slices.Concat(ada.Characters, bo.Characters) {
		for _, filter := range []string{"*." + c.ID, "*.*." + c.ID} {
			want("the keys "+filter, len(worldtest.Must(w.Store.Players.List(ctx, filter))), 0)
		}
	}
	w.AwaitRest()
	for _, route := range []string{"/v1/login", "/v1/characters", "/v1/characters/delete"} {
		want(route, status(route, `{"name": "Ada", "character": "Mage"}`), "403 banned")
	}
	want("the ban that is lifted", account("unban", ada.ID).Ban == nil, true)
	want("a login after that", status("/v1/login", `{"name": "Ada"}`), "200 <nil>")

	options := client.Options{URL: w.LoginURL, Name: "Cy"}
	listed := worldtest.Must(client.Characters(ctx, options))
	cy := w.Join("Cy")
	want("Cy's characters", listed, []client.Character{{Name: "Cy", PlayerID: cy.ID}})
	want("Cy's account", cy.AccountID(), login.Digest("name", "Cy"))
	want("a deletion that names no character", status("/v1/characters/delete", `{"name": "Cy"}`), "400 invalid")
	want("that of an unknown one", status("/v1/characters/delete", `{"name": "Cy", "character": "Mage"}`), "404 not_found")
	want("that of an unclean namesake", status("/v1/characters/delete", `{"name": "Cy", "character": "\u200b"}`), "404 not_found")
	want("that under an unclean account name", status("/v1/characters/delete", `{"name": "Cy\u200b", "character": ""}`), "404 not_found")
	driver.Check(t, client.DeleteCharacter(ctx, options))
	worldtest.WantRefusal(t, cy.AwaitEnd(), refusal.Erased)
	want("Cy's characters after that", len(worldtest.Must(client.Characters(ctx, options))), 0)
}
