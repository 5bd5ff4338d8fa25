package scenarios

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/areamesh/areamesh/internal/control/backend"
	"github.com/areamesh/areamesh/internal/control/vault"
	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/storage/store"
	"github.com/areamesh/areamesh/internal/testkit/simulator"
	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/schemas"
	"github.com/areamesh/areamesh/tools/internal/e2e/driver"
	"github.com/areamesh/areamesh/tools/internal/e2e/fixture"
)

func shop(configure func(*backend.Config)) setup {
	return setup{Game: fixture.ShopGame(), File: fixture.PurseFile, Configure: func(c *simulator.Configs) {
		if configure != nil {
			configure(&c.Backend)
		}
	}}
}

func payTill(key, coins string) *schemas.CommandRequest {
	till := &schemas.CommandRequest_Keyed{Keyed: &schemas.KeyedAddress{Type: "till", Key: "front"}}
	return &schemas.CommandRequest{Name: "pay", IdempotencyKey: key, To: till, Data: []byte(coins)}
}

func commandToPlayer(name, key, player, data string) *schemas.CommandRequest {
	return &schemas.CommandRequest{Name: name, IdempotencyKey: key, To: &schemas.CommandRequest_PlayerId{PlayerId: player}, Data: []byte(data)}
}

func (w *world) wantCommandAnswer(request *schemas.CommandRequest, want string) {
	w.T.Helper()
	answer, err := w.sim.Command(w.Context(), request)
	if err != nil || string(answer) != want {
		w.T.Fatalf("%v gives %s, %v; want %s", request, answer, err, want)
	}
}

func (w *world) wantCommandRefusal(request *schemas.CommandRequest, code, cause string) {
	w.T.Helper()
	_, err := w.sim.Command(w.Context(), request)
	if refusal.Code(err) != code || !strings.Contains(err.Error(), cause) {
		w.T.Errorf("%.200v gives %s: %v; want %s, about %q", request, refusal.Code(err), err, code, cause)
	}
}

func TestACommandReachesEveryKindOfAddresseeOnce(t *testing.T) {
	t.Parallel()
	w := start(t, shop(nil))
	ada, player := w.Join("Ada"), simulator.IdentityOf("Ada", "").Player
	var crate game.ID
	driver.Check(t, ada.Call(w.Context(), "crate", nil, &crate))
	toCrate := &schemas.CommandRequest{Name: "pay", IdempotencyKey: "crate", To: &schemas.CommandRequest_EntityId{EntityId: uint64(crate)}, Data: []byte("7")}
	for range 2 {
		w.wantCommandAnswer(commandToPlayer("pay", "online", player, "5"), "5")
		w.wantCommandAnswer(payTill("till", "6"), "6")
		w.wantCommandAnswer(toCrate, "7")
	}
	ada.LogOut()
	for range 2 {
		w.wantCommandAnswer(commandToPlayer("pay", "offline", player, " 3\n"), "8")
	}
	w.wantCommandAnswer(commandToPlayer("pay", "nothing", player, ""), "8")
	w.wantCommandAnswer(commandToPlayer("pay", "nothing", player, "null"), "8")
	w.wantCommandRefusal(commandToPlayer("pay", "offline", player, "4"), refusal.KeyReused, "another")
	w.wantCommandRefusal(commandToPlayer("pay", "stranger", simulator.IdentityOf("Nobody", "").Player, "4"), refusal.NotFound, "")
}

func TestACommandWaitsForAFirstEntryThatHasBegun(t *testing.T) {
	t.Parallel()
	w := start(t, shop(nil))
	create := func(name string, id uint64) (player string) {
		who := simulator.IdentityOf(name, "")
		e := entity.NewPlayer(id, who.Player, name)
		e.Player.Connection = &pb.Connection{Account: who.Account}
		_, err := vault.Vault{Players: w.sim.Storage.Direct.Players}.Create(w.Context(), e, nil)
		driver.Check(t, err)
		return who.Player
	}
	ada, bob := create("Ada", 1<<40), create("Bob", 1<<40+1)
	welcome := commandToPlayer("pay", "welcome", ada, "5")
	awaitAnswer := w.inBackground(func() error {
		_, err := w.sim.Command(w.Context(), welcome)
		return err
	})
	w.sim.Advance(time.Second)
	w.Join("Ada")
	driver.Check(t, awaitAnswer())
	w.wantCommandAnswer(welcome, "5")
	w.wantCommandRefusal(commandToPlayer("pay", "never", bob, "5"), refusal.NotFound, "never entered")
}

func TestAMistakenCommandNamesItsFaultAndUsesUpNoKey(t *testing.T) {
	t.Parallel()
	w := start(t, shop(nil))
	for _, c := range []struct {
		spoil       func(*schemas.CommandRequest)
		code, cause string
	}{
		{func(r *schemas.CommandRequest) { r.Name = "" }, refusal.Invalid, "name is missing"},
		{func(r *schemas.CommandRequest) { r.Name = "py" }, refusal.NoHandler, `"py"`},
		{func(r *schemas.CommandRequest) { r.IdempotencyKey = "" }, refusal.Invalid, "key is missing"},
		{func(r *schemas.CommandRequest) { r.IdempotencyKey = strings.Repeat("k", 129) }, refusal.Invalid, "the limit is 128"},
		{func(r *schemas.CommandRequest) { r.To = nil }, refusal.Invalid, "no addressee"},
		{func(r *schemas.CommandRequest) { r.To = &schemas.CommandRequest_PlayerId{PlayerId: "Ada"} }, refusal.Invalid, "not a player's id"},
		{func(r *schemas.CommandRequest) { r.To = &schemas.CommandRequest_EntityId{} }, refusal.Invalid, "not the id"},
		{func(r *schemas.CommandRequest) { r.GetKeyed().Type = entity.PlayerType }, refusal.Invalid, "not a player's id"},
		{func(r *schemas.CommandRequest) { r.GetKeyed().Type = entity.ReceiptsType }, refusal.NotFound, "no keyed type"},
		{func(r *schemas.CommandRequest) { r.GetKeyed().Key = "" }, refusal.Invalid, "empty"},
		{func(r *schemas.CommandRequest) { r.GetKeyed().Key = strings.Repeat("k", 129) }, refusal.Invalid, "the limit is 128"},
		{func(r *schemas.CommandRequest) { r.Data = []byte("{coin: 5}") }, refusal.Invalid, "not JSON"},
		{func(r *schemas.CommandRequest) { r.Data = []byte("\"\xff\"") }, refusal.Invalid, "not UTF-8"},
		{func(r *schemas.CommandRequest) { r.Data = []byte(strings.Repeat("1", 16<<10+1)) }, refusal.TooLarge, "16 KiB"},
	} {
		request := payTill("order", "1")
		c.spoil(request)
		w.wantCommandRefusal(request, c.code, c.cause)
	}
	w.wantCommandAnswer(payTill("order", "1"), "1")
}

func TestACommandWaitsThroughAFailoverButNotForEver(t *testing.T) {
	t.Parallel()
	w := start(t, shop(nil))
	killHosts := func() {
		for _, host := range w.sim.Processes(simulator.Host) {
			host.Kill()
		}
	}
	killHosts()
	w.sim.After(time.Second, func() { w.sim.Start(simulator.Host) })
	w.wantCommandAnswer(payTill("first", "1"), "1")
	killHosts()
	w.wantCommandRefusal(payTill("second", "1"), refusal.Timeout, "same idempotency key")
	w.launch(simulator.Host)
	w.wantCommandAnswer(payTill("second", "1"), "2")
}

func TestCommandsAreRefusedWhileStorageIsLow(t *testing.T) {
	t.Parallel()
	w := start(t, shop(nil))
	session := w.sim.Processes(simulator.Session)[0]
	session.ReportStorage(store.Shortage(store.Low, "a test says so"))
	w.wantCommandRefusal(payTill("refused", "1"), refusal.StorageFull, "")
	session.ReportStorage(store.Condition{})
	w.wantCommandAnswer(payTill("taken", "2"), "2")
}

func TestTheRateOfCommandsIsASetting(t *testing.T) {
	t.Parallel()
	w := start(t, shop(func(c *backend.Config) { c.CommandsPerSecond = 5 }))
	codes := map[string]int{}
	driver.Check(t, driver.Together(w.Context(), 8, func(i int) error {
		_, err := w.sim.Command(w.Context(), payTill(fmt.Sprint(i), "1"))
		codes[refusal.Code(err)]++
		return nil
	}))
	if codes[""] != 5 || codes[refusal.RateLimited] != 3 {
		t.Fatalf("8 commands at once came to %v, want 5 answers and 3 rate_limited", codes)
	}
	w.sim.Advance(time.Second)
	w.wantCommandAnswer(payTill("later", "1"), "6")
}

func TestTheCapOfReceiptsIsASetting(t *testing.T) {
	t.Parallel()
	const most = 64
	w := start(t, shop(func(c *backend.Config) { c.MaxReceipts = most }))
	for i := range most + 1 {
		if _, err := w.sim.Command(w.Context(), payTill(fmt.Sprint(i), "1")); err != nil {
			driver.WantRefusal(t, err, refusal.ReceiptsFull)
			w.wantCommandAnswer(payTill("0", "1"), "1")
			return
		}
	}
	t.Fatalf("a world took more than %d commands", most)
}

func TestACommandIsAnsweredBeforeItsReplyReachesItsReceipt(t *testing.T) {
	t.Parallel()
	w := start(t, shop(nil))
	w.Join("Ada")
	player := simulator.IdentityOf("Ada", "").Player
	began := w.sim.Now()
	const commands = 20
	for i := 1; i <= commands; i++ {
		w.wantCommandAnswer(commandToPlayer("pay", fmt.Sprint("order-", i), player, "1"), fmt.Sprint(i))
	}
	// A reply waits half a second on average.
	if each := w.sim.Now().Sub(began) / commands; each > 150*time.Millisecond {
		t.Errorf("a command took %v of simulated time", each)
	}
	w.wantCommandAnswer(commandToPlayer("pay", fmt.Sprint("order-", commands), player, "1"), fmt.Sprint(commands))
}
