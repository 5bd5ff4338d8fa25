package router

import (
	"context"
	"time"

	"github.com/areamesh/areamesh/internal/control/catalog"
	"github.com/areamesh/areamesh/internal/control/vault"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/process/bus"
	"github.com/areamesh/areamesh/internal/process/node"
	"github.com/areamesh/areamesh/internal/storage/store"
)

// callTimeout is how long a holder has to answer. It is less than the second after which a holder decides by itself.
const callTimeout = 750 * time.Millisecond

// holders reaches areas and the vault over the bus. It implements migration.Holders.
type holders struct {
	node  *node.Node
	vault vault.Vault
}

func newHolders(n *node.Node) holders {
	characters := &store.Recent{Life: time.Hour}
	return holders{node: n, vault: vault.Vault{Players: n.Store.Players, Migrations: n.Store.Migrations, Recent: characters}}
}

func (h holders) Call(ctx context.Context, call *pb.HolderCall) (*pb.HolderAnswer, error) {
	subject := h.node.Subjects.Vault()
	if area := call.Holder.GetArea(); area != "" {
		subject = h.node.Subjects.Area(area)
	}
	answer := &pb.HolderAnswer{}
	return answer, bus.Call(ctx, h.node.Bus, subject, callTimeout, call, answer)
}

func (h holders) Retired(ctx context.Context, area *pb.Holder, epoch uint64) bool {
	return catalog.HasEnded(ctx, h.node.Store.Areas, area, epoch)
}

func (h holders) NoteArrival(ctx context.Context, traveller *pb.Traveller, at *pb.Holder) error {
	return h.vault.NoteArrival(ctx, traveller, at)
}
