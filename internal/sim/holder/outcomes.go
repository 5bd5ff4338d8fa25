package holder

import (
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/refusal"
)

// A command's outcome is certain once its reply is saved, wherever that is. So its shard is told at once, by a plain
// message, and can answer the backend. The reply only has the receipt to fill in, and waits to migrate with many others.

// replySeconds is how often such replies leave a holder for each shard. A lost message delays an answer by up to that.
const replySeconds = 1

// Outcomes tells a shard of replies to its commands. Each has only its fields Command, Answer and Reason.
type Outcomes struct {
	Shard   string
	Replies []*pb.Parcel
}

// FreesKey reports whether the reply to a command says that nothing has taken effect, and that it may be sent again.
func FreesKey(reply *pb.Parcel) bool {
	return refusal.InvitesRetry(reply.Reason.GetCode()) && !reply.Command.PassedOn
}

// announceOutcome makes a parcel carry a reply and tells its shard, unless there is nothing to gain by that.
func (cs *Calls) announceOutcome(r *Resident, reply *pb.Parcel) (announced bool) {
	h := cs.holder
	if reply.Command == nil || FreesKey(reply) || h.Shards == nil {
		return false
	}
	shard := entity.ShardOf(h.Shards, reply.Address).Area
	if shard == h.ID {
		return false
	}
	h.Parcels.Readdress(r, reply)
	// Each pair of holders has a tick of its own in the period, so that they do not all migrate at once.
	period := h.Clock.Ticks(replySeconds)
	offset := xxhash.Sum64String(h.ID+shard) % period
	r.delivery.nextAt = h.Clock.Tick + period - (h.Clock.Tick+offset)%period
	brief := &pb.Parcel{Command: reply.Command, Answer: reply.Answer, Reason: reply.Reason}
	h.Journal.OnceSaved(func() { cs.listOutcome(shard, brief) })
	return true
}

func (cs *Calls) listOutcome(shard string, reply *pb.Parcel) {
	// An answer has up to 8 KiB, so these fit in one message.
	const mostReplies = 64
	effects := &cs.holder.effects
	i := slices.IndexFunc(effects.Outcomes, func(o Outcomes) bool { return o.Shard == shard && len(o.Replies) < mostReplies })
	if i < 0 {
		i = len(effects.Outcomes)
		effects.Outcomes = append(effects.Outcomes, Outcomes{Shard: shard})
	}
	effects.Outcomes[i].Replies = append(effects.Outcomes[i].Replies, reply)
}
