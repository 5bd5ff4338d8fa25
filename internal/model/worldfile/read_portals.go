package worldfile

const maxPortals = 128

func readPortals(v value, s *Scene, boxesValid bool) map[string]*Portal {
	return readDeclared(v, maxPortals, func(e value) *Portal { return readPortal(e, s, boxesValid) })
}

func readPortal(v value, s *Scene, boxesValid bool) *Portal {
	p := &Portal{Size: Point{2, 3, 2}}
	o, ok := v.object()
	if !ok {
		return p
	}
	if at := o.get("at"); at.require("give the place as [x, y, z]") && at.point(&p.At) && boxesValid {
		checkInside(at, s, p.At)
	}
	if size := readSize(o.get("size")); size != nil {
		p.Size = *size
	}
	l := portalLink{portal: p, from: s, to: o.get("to"), room: o.get("room"), arrive: o.get("arrive")}
	if room := "any"; l.room.choice(&room, "any", "new") {
		p.Room = room
	}
	if arrive := new(Point); l.arrive.given() && l.arrive.point(arrive) {
		p.Arrive = arrive
	}
	if l.to.require("name the scene that it leads to, or write back") && l.to.name(&p.To) {
		v.report.portalLinks = append(v.report.portalLinks, l)
	}
	if p.To == Back {
		p.Room = ""
	}
	o.rejectUnknown()
	return p
}

// portalLink is a portal, and the keys that depend on the scene at its other end.
type portalLink struct {
	portal           *Portal
	from             *Scene
	to, room, arrive value
}

func (l portalLink) check(w *World) {
	p, target := l.portal, w.Scenes[l.portal.To]
	switch {
	case p.To == Back && target != nil:
		l.to.fail("back means the way that a player came, but a scene has that name too; rename the scene")
	case p.To == Back:
		for _, key := range []value{l.room, l.arrive} {
			if key.given() {
				key.fail("the way back ends where the player came from; remove the key, or name a scene in to")
			}
		}
	case target == nil:
		l.to.fail("there is no scene %q; %s", p.To, l.to.suggest(p.To, func() []string { return append(w.SceneNames(), Back) }))
	case target.Kind == Normal && target == l.from:
		l.to.fail("a portal leads to another room, but %q has only this one; a script can teleport within it", p.To)
	case target.Kind == Normal && p.Room == "new":
		l.room.fail("scene %q is normal, so it has only one room; remove the key", p.To)
	case target.Kept && target.Kind == MultiClone:
		l.to.fail("a room of %q is entered by its key, which a portal does not have; a script can call enter_room with one", p.To)
	case p.Arrive != nil && len(target.Areas) > 0:
		checkInside(l.arrive, target, *p.Arrive)
	}
}
