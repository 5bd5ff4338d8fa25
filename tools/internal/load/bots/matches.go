package bots

import (
	"context"
	"slices"
	"time"

	"github.com/areamesh/areamesh/pkg/client"
	"github.com/areamesh/areamesh/pkg/social/match"
)

const (
	partyType = "party.party"
	// inviteEvery keeps a leader within the rate of invitations while its circle is busy.
	inviteEvery = 4 * time.Second
)

// stage is what a social bot is looking for. It plays alone and with its circle by turns.
type stage struct {
	queue string
	// patience ends a stage that leads to no match, as when there are too few bots.
	patience time.Duration
}

var (
	duel   = stage{"1v1", 10 * time.Second}
	battle = stage{"5v5", 45 * time.Second}
)

func (a *actor) beginStage(next stage) {
	a.stage = next
	a.stageEnds = time.Now().Add(next.patience)
}

// endStage has the bot log out after each duel, when it has no party that this would break up.
func (a *actor) endStage(ctx context.Context) {
	if a.stage == duel {
		a.stayAway(ctx, socialTimeAway)
		a.beginStage(battle)
		return
	}
	if _, inParty := a.watched(partyType); inParty {
		a.call(ctx, "party_leaves", 0, "party_leave", nil, nil)
	}
	a.beginStage(duel)
}

func (a *actor) matchStatus() match.Status { return traitOf[match.Status](a.self(), "match.status") }

func (a *actor) seekMatch(ctx context.Context) {
	state := a.matchStatus().State
	switch {
	case state == match.Found || state == match.Playing:
	case time.Now().After(a.stageEnds):
		if state != match.Queued || a.call(ctx, "", 0, "match_leave", nil, nil) {
			a.endStage(ctx)
		}
	case state == match.Queued:
	case a.stage == duel || a.gatherParty(ctx):
		a.call(ctx, "queue_joins", 0, "match_join", map[string]string{"queue": a.stage.queue}, nil)
	}
}

// gatherParty reports whether the bot leads its whole circle.
func (a *actor) gatherParty(ctx context.Context) bool {
	party, inParty := a.watched(partyType)
	if !a.leadsCircle() {
		if invitations := keysOf(a.self(), "party.invitations"); len(invitations) > 0 && !inParty {
			a.call(ctx, "party_joins", 0, "party_accept", map[string]string{"party": invitations[0]}, nil)
		}
		return false
	}
	members := rowsOf[named](party, "party.members")
	if time.Since(a.invitedAt) >= inviteEvery {
		a.invitedAt = time.Now()
		a.inviteCircle(ctx, "party_invitations", "party_invite", members)
	}
	return max(1, len(members)) == len(a.circle())
}

// playMatch fights until the match is over, and returns once the bot has left its room.
func (a *actor) playMatch(ctx context.Context) {
	a.did("match_rooms")
	rating, finished := traitOf[int](a.self(), "arena.rating"), false
	for a.inClone() && a.pause(ctx, aimEvery) {
		scene := a.sceneEntity()
		switch info := traitOf[match.Info](scene, "match.info"); info.Stage {
		case match.Started:
			a.shootAt(ctx, a.enemiesIn(scene))
		case match.Finished:
			if !finished {
				a.did("matches_" + info.Queue)
			}
			finished = true
			// A bot that has just been wounded is refused, and asks again.
			a.pause(ctx, time.Second)
			if a.inClone() {
				a.goBack(ctx)
			}
		}
	}
	if finished && a.pause(ctx, restTime) {
		if traitOf[int](a.self(), "arena.rating") != rating {
			a.did("rating_changes")
		}
		a.endStage(ctx)
	}
}

func (a *actor) sceneEntity() client.Entity {
	for _, e := range a.client().Entities() {
		if e.Type == "scene" {
			return e
		}
	}
	return client.Entity{}
}

func (a *actor) enemiesIn(scene client.Entity) func(client.Entity) bool {
	own := a.matchStatus().Team
	var enemies []string
	for team, players := range traitOf[[][]match.Player](scene, "match.teams") {
		for _, player := range players {
			if team != own {
				enemies = append(enemies, player.ID)
			}
		}
	}
	return func(e client.Entity) bool { return e.IsPlayer && alive(e) && slices.Contains(enemies, e.Owner) }
}
