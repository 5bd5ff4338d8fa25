package play

import (
	"crypto/sha256"
	"encoding/base32"
	"strings"
	"testing"

	"github.com/golang-jwt/jwt/v5"

	"github.com/areamesh/areamesh/internal/control/vault"
	"github.com/areamesh/areamesh/internal/edge/auth"
	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/testkit/testload"
	"github.com/areamesh/areamesh/pkg/client"
	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/tools/internal/e2e/fixture"
	"github.com/areamesh/areamesh/tools/internal/e2e/worldtest"
	"github.com/areamesh/areamesh/tools/internal/run/dev"
)

// namesWorld tells by which name the game knows each player who joins.
type namesWorld struct {
	*worldtest.World
	t      *testing.T
	joined chan string
	stored uint64
}

func startNamesWorld(t *testing.T, tweak func(*dev.Configs)) *namesWorld {
	w, options := &namesWorld{t: t, joined: make(chan string, 16)}, valley(fixture.Roomy)
	options.Game.OnJoin(func(c *game.Context, _ map[string]any) error {
		w.joined <- c.Name()
		return nil
	})
	options.Tweak = tweak
	w.World = worldtest.Start(t, options)
	return w
}

// joinAs expects the game and the console to know the player by a name that starts as given.
func (w *namesWorld) joinAs(name string, options client.Options) *worldtest.Player {
	w.t.Helper()
	p := w.JoinWith(options)
	got := worldtest.Receive(w.t, "the join hook", w.joined)
	if got != name && (name != "player-" || !strings.HasPrefix(got, name)) {
		w.t.Fatalf("the game calls the player %+q, want %+q", got, name)
	}
	w.wantFound(got, p.ID)
	return p
}

func (w *namesWorld) wantFound(query, player string) {
	w.t.Helper()
	w.Await(func() error {
		found, err := w.Console.Player(w.t.Context(), query)
		return worldtest.Unless(found.GetPlayer().GetId() == player, "the console finds %+q as %v (%v)", query, found.GetPlayer(), err)
	})
}

// releasedID is how release 0.1 made ids.
func releasedID(kind, text string) string {
	sum := sha256.Sum256([]byte(kind + "\x00" + text))
	return strings.ToLower(base32.StdEncoding.EncodeToString(sum[:])[:20])
}

// storeReleased puts a character in the vault as release 0.1 did, and returns its player's id.
func (w *namesWorld) storeReleased(account, character, name string) string {
	w.t.Helper()
	ctx, player := w.t.Context(), releasedID(account, character)
	w.stored++
	_, err := vault.Vault{Players: w.Store.Players}.Create(ctx, entity.NewPlayer(1<<50+w.stored, player, name), nil)
	if err == nil {
		_, err = w.Store.Players.Swap(ctx, "name."+releasedID("character name", name)+"."+player, []byte(player), 0)
	}
	if err != nil {
		w.t.Fatal(err)
	}
	return player
}

func TestAClaimIsShownOnlyIfTheOperatorNamesIt(t *testing.T) {
	testload.Parallel(t, testload.Light)
	const address = "ada@example.com"
	accounts := newAccounts()
	token := signed(t, accounts, jwt.MapClaims{"name": address, "nickname": "\u202eCountess\nAda"})
	w := startNamesWorld(t, func(c *dev.Configs) { c.Session.JWTSettings = accounts })
	player := w.storeReleased(releasedID("jwt", "Ada"), "", address)

	w.joinAs("player-", client.Options{JWT: token})
	// The character is still in the world when this login replaces the first.
	ada := w.joinAs("Ada", client.Options{JWT: token, Name: "Ada"})
	if ada.ID != player {
		t.Fatalf("the login reached %s, not the stored %s", ada.ID, player)
	}
	ada.LogOut()
	w.wantFound("Ada", player)
	if detail, err := w.Console.Player(t.Context(), player); err != nil || strings.Contains(detail.String(), address) {
		t.Errorf("the vault has %v (%v)", detail, err)
	}
	_, err := w.Console.Player(t.Context(), address)
	worldtest.WantRefusal(t, err, refusal.NotFound)

	named := startNamesWorld(t, func(c *dev.Configs) {
		c.Session.JWTSettings = accounts
		c.Session.JWTNameClaim = "nickname"
	})
	named.joinAs("Countess Ada", client.Options{JWT: token, Name: "Ignored"})
}

func TestWhatCannotBeSeenIsNoPartOfAName(t *testing.T) {
	testload.Parallel(t, testload.Light)
	w := startNamesWorld(t, nil)
	for _, blank := range []string{"\u200b", "\u3164", "\u2800\u200d", "\u202e"} {
		_, err := w.Connect(client.Options{Name: blank})
		worldtest.WantRefusal(t, err, refusal.Invalid)
		_, err = w.Connect(client.Options{Name: "Ada", Character: blank})
		worldtest.WantRefusal(t, err, refusal.Invalid)
	}
	zoe := w.joinAs("Zoë L", client.Options{Name: "Zoë L"})
	const disguised = " Zoe\u200b\u0308\u2028\u202eL\u200b"
	if twin := w.joinAs("Zoë L", client.Options{Name: disguised}); twin.ID != zoe.ID {
		t.Error("a name that looks the same is another account")
	}
	const persian = "علی\u200cرضا 👩\u200d🚀"
	w.joinAs(persian, client.Options{Name: "Ali", Character: persian + "\u200d"})

	if _, err := w.Console.Kick(t.Context(), disguised); err != nil {
		t.Errorf("the console does not read a name as login does: %v", err)
	}
	w.wantFound(disguised, zoe.ID)
	worldtest.WantRefusal(t, w.Console.Broadcast(t.Context(), "\u200b\u3164"), refusal.Invalid)
}

func TestAnAccountWithAnUncleanNameStillLogsIn(t *testing.T) {
	testload.Parallel(t, testload.Light)
	w := startNamesWorld(t, nil)
	for _, c := range []struct{ name, character, shown string }{
		{"Ada\u200b", "", "Ada"}, {"\u3164", "", "player-"}, {"Bo", "knight\u202e", "knight"}, {"Cy", "\u200b", "Cy"},
	} {
		storedName := c.name
		if c.character != "" {
			storedName = c.character
		}
		player := w.storeReleased(releasedID("name", c.name), c.character, storedName)
		w.wantFound(storedName, player)
		if p := w.joinAs(c.shown, client.Options{Name: c.name, Character: c.character}); p.ID != player {
			t.Errorf("%+q reached %s, not the stored %s", c, p.ID, player)
		}
	}

	guests, key := startNamesWorld(t, func(c *dev.Configs) { c.Session.TrustNames = false }), auth.NewGuestKey()
	player := guests.storeReleased(releasedID("guest", key), "", "\u200b")
	if p := guests.joinAs("player-", client.Options{Name: "\u200b", GuestKey: key}); p.ID != player {
		t.Errorf("the guest reached %s, not the stored %s", p.ID, player)
	}
}
