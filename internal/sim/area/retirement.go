package area

import "slices"

// retirement ends an area: a closed clone's, a removed scene's, or one that is merged away.
type retirement struct {
	area *Area
	// retired is set once the area's entries say so, and saved once the journal has one that does.
	retired, saved bool
}

// leaving is true of an area that takes nothing in any more.
func (rt *retirement) leaving() bool {
	return rt.area.evacuation.draining || rt.retired || rt.area.Map.Closing || rt.area.clone.state.GetClosing()
}

// pursue empties an area that is leaving, and journals its end once it holds nothing.
func (rt *retirement) pursue() {
	a := rt.area
	if a.Map.Closing {
		rt.followRemovedScene()
	}
	if a.clone.state.GetClosing() {
		// A room that was opened only to be closed has not been tended since.
		a.clone.removeSceneEntity()
	}
	if rt.retired || len(a.players.list)+a.core.Tickets.Len() > 0 {
		return
	}
	if (a.clone.state != nil || a.Map.Closing) && len(a.core.Residents()) > a.core.Parcels.Len() {
		rt.endWithRoom()
	}
	switch {
	case len(a.core.Residents())+a.core.Mail.Undelivered() > 0:
	case a.core.Balance != 0:
		a.core.Parcels.HandOnBalance()
	default:
		rt.retired = true
		a.core.Journal.OnceSaved(rt.announce)
	}
}

// announce tells the host that the journal has the area's last entry.
func (rt *retirement) announce() {
	rt.saved = true
	rt.area.effects.Retired = true
}

// endWithRoom removes all but the parcels, which still find their way out.
func (rt *retirement) endWithRoom() {
	a := rt.area
	if a.clone.state == nil || a.clone.isKept() {
		rt.removeOwned()
	}
	for _, id := range slices.Sorted(a.core.IDs()) {
		if r := a.resident(id); r.Claim.GetOutcome() != nil {
			a.claims.end(r, errOverlap)
		} else if r.Parcel == nil {
			a.core.Remove(&r.Resident)
		}
	}
}

// followRemovedScene closes a clone, or sends a normal room's players back the way they came.
func (rt *retirement) followRemovedScene() {
	a := rt.area
	if a.clone.state != nil {
		a.clone.destroy()
	} else {
		a.journeys.sendAllBack()
	}
}

// removeOwned runs the remove hooks of players' things. A game expects those of a normal or a kept room to
// last, and may count them on their owners.
func (rt *retirement) removeOwned() {
	a := rt.area
	for r := range a.residents {
		if r.Owner != "" && !r.Hidden() {
			a.core.Hooks.RemoveLater(r.ID)
		}
	}
	a.core.Hooks.Flush()
}
