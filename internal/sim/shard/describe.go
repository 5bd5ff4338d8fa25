package shard

import (
	"slices"
	"strings"

	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/schemas"
)

// CountAwake counts the keyed residents, empty ones included.
func (s *Shard) CountAwake() int { return len(s.awake) }

// Describe answers an operator's question with up to limit keys. It wakes nothing, and keeps nothing awake.
func (s *Shard) Describe(query *schemas.KeyedQuery, limit int) *schemas.AreaAnswer {
	kind := s.Rules.Types[query.GetType()]
	answer := &schemas.AreaAnswer{TypeIsKeyed: kind != nil && kind.Keyed}
	add := func(t *tenant, describe func(*entity.Entity) *schemas.EntityInfo) {
		if isBlank(t) {
			answer.EmptyKeys = append(answer.EmptyKeys, t.Keyed.Key)
		} else {
			answer.Entities = append(answer.Entities, describe(t.Entity))
		}
	}
	if query.GetKey() != "" {
		if t := s.awake[entity.FormatAddress(&pb.Address{Type: query.Type, Key: query.Key})]; t != nil {
			add(t, (*entity.Entity).Detail)
		}
		return answer
	}
	var found []*tenant
	for _, t := range s.awake {
		if t.Type == query.GetType() && t.Keyed.Key > query.GetAfter() {
			found = append(found, t)
		}
	}
	slices.SortFunc(found, func(a, b *tenant) int { return strings.Compare(a.Keyed.Key, b.Keyed.Key) })
	if len(found) > limit {
		found = found[:limit]
		answer.Next = found[limit-1].Keyed.Key
	}
	for _, t := range found {
		add(t, (*entity.Entity).Summary)
	}
	return answer
}
