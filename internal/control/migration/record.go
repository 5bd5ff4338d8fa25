// Package migration moves entities between holders by a two-phase commit whose decision is one
// compare-and-set. docs/architecture.md gives the protocol and the reason for each rule.
package migration

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/storage/store"
)

// Why entities migrate.
const (
	CauseBorder   = "border"
	CauseMessage  = "message"
	CauseRoom     = "room"
	CauseLogin    = "login"
	CauseErase    = "erase"
	CauseLogout   = "logout"
	CauseTransfer = "transfer"
	// CauseWake takes an offline character from the vault to a shard, and CauseRest back.
	CauseWake = "wake"
	CauseRest = "rest"
)

// MaxHold is the longest that routers hold migrations for a backup which has died.
const MaxHold = 2 * time.Second

// NamesSeat reports whether a record commits entities to the seat with this ticket.
func NamesSeat(m *pb.Migration, ticket uint64) bool {
	return m.Status == pb.Migration_COMMITTED && m.Seat == ticket
}

// NamesEscrow reports whether a record commits a holder's escrow with this ticket.
func NamesEscrow(m *pb.Migration, holder *pb.Holder, ticket uint64) bool {
	return m.Status == pb.Migration_COMMITTED && slices.ContainsFunc(m.Sources, func(s *pb.Source) bool {
		return sameHolder(s.Holder, holder) && s.Release.GetTicket() == ticket
	})
}

// EpochShift places an area's epoch in the number of each ticket that it gives.
const EpochShift = 40

// epochOfTickets returns the latest epoch in which an area gave a ticket that a committed record names.
func epochOfTickets(m *pb.Migration, area *pb.Holder) uint64 {
	var ticket uint64
	if sameHolder(m.Target, area) {
		ticket = m.Seat
	}
	for _, source := range m.Sources {
		if sameHolder(source.Holder, area) {
			ticket = max(ticket, source.Release.GetTicket())
		}
	}
	return ticket >> EpochShift
}

// HolderName is an area's id, or "vault".
func HolderName(h *pb.Holder) string {
	if h.GetVault() != "" {
		return "vault"
	}
	return h.GetArea()
}

func sameHolder(a, b *pb.Holder) bool {
	return a.GetArea() == b.GetArea() && a.GetVault() == b.GetVault()
}

// Refused is a holder's answer for an error.
func Refused(err error) *pb.HolderAnswer {
	refused := refusal.From(err)
	return &pb.HolderAnswer{Refusal: refused.Code, Message: refused.Message}
}

// RefusalIn is the inverse of Refused.
func RefusalIn(answer *pb.HolderAnswer) error {
	if answer.GetRefusal() == "" {
		return nil
	}
	return refusal.New(answer.Refusal, "%s", answer.Message)
}

// Decode reads a stored record.
func Decode(entry store.Entry) (*pb.Migration, error) {
	m := &pb.Migration{}
	if err := proto.Unmarshal(entry.Value, m); err != nil {
		return nil, fmt.Errorf("migration %s: %w", entry.Key, err)
	}
	return m, nil
}

// Decide returns a migration's decision, aborting it if it has none. Finding no record proves
// nothing, since the read may be stale, so it then writes an abort in the record's place.
func Decide(ctx context.Context, records store.Bucket, id string) (*pb.Migration, uint64, error) {
	var m *pb.Migration
	entry, err := store.Update(ctx, records, id, func(current store.Entry) (_ []byte, err error) {
		m, err = Decode(current)
		if err != nil || m.Status != pb.Migration_OPEN {
			return nil, err
		}
		m.Id = id
		m.Status = pb.Migration_ABORTED
		return proto.Marshal(m)
	})
	if err != nil {
		return nil, 0, errors.Join(fmt.Errorf("deciding migration %s", id), err)
	}
	return m, entry.Revision, nil
}

// entityPrefix marks a vault that is named by its character's entity. No player id holds a dot.
const entityPrefix = "entity."

// VaultOf names the vault of the character that is this entity, if there is one.
// The name is also the key under which the players bucket holds its player id.
func VaultOf(entity uint64) string { return entityPrefix + strconv.FormatUint(entity, 10) }

// IsVaultOf reports whether a vault's name came from VaultOf.
func IsVaultOf(name string) bool { return strings.HasPrefix(name, entityPrefix) }
