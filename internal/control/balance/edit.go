package balance

import (
	"slices"
	"strings"
	"time"

	"github.com/areamesh/areamesh/internal/model/geo"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/pkg/motion"
)

// The halves of a declared area form a binary tree. A lineage is the path from its root: a split
// gives the area that stays a 0, and the new half a 1. These edits are made inside a
// compare-and-set of the map, so each checks again that it still fits.

// maxLineage bounds how often an area is halved.
const maxLineage = 16

// Cut is a vertical plane through an area. The new half lies at or above At.
type Cut struct {
	AlongX bool
	At     float64
	// planned is the box that CutAt was given. The cut is void if the area has another by now.
	planned motion.Box
}

func (c Cut) halves(box motion.Box) (low, high motion.Box) {
	low, high = box, box
	if c.AlongX {
		low.Max.X = c.At
		high.Min.X = c.At
	} else {
		low.Max.Z = c.At
		high.Min.Z = c.At
	}
	return low, high
}

// CutAt cuts a box's longer side at the load's median, as near as leaves both halves minSize across.
func CutAt(box motion.Box, median motion.Vec, minSize float64) (Cut, bool) {
	size := box.Max.Sub(box.Min)
	cut, low, high := Cut{AlongX: true, At: median.X}, box.Min.X, box.Max.X
	if size.Z > size.X {
		cut, low, high = Cut{At: median.Z}, box.Min.Z, box.Max.Z
	}
	cut.At = min(max(cut.At, low+minSize), high-minSize)
	cut.planned = box
	return cut, high-low >= 2*minSize
}

func setLineage(a *pb.MapArea, lineage string) {
	a.Lineage = lineage
	a.Name = a.Declared
	// Trailing zeros are left out, so that an area keeps its name when it is split.
	if path := strings.TrimRight(lineage, "0"); path != "" {
		a.Name += "." + path
	}
}

// Settled refuses an area that is not at rest.
func Settled(a *pb.MapArea) error {
	switch {
	case a == nil || a.State != pb.MapArea_ACTIVE:
		return refusal.New(refusal.Busy, "the area is not active")
	case a.Host == "":
		return refusal.New(refusal.AreaOffline, "%s is offline", a.Name)
	case a.NextHost != "" || a.Was != nil:
		return refusal.New(refusal.Busy, "%s is still being moved or reshaped", a.Name)
	}
	return nil
}

// OpenHalf adds the new half of a split, which takes nothing until Split.
func OpenHalf(m *pb.RoomMap, area, half string, cut Cut) error {
	a := geo.AreaByID(m, area)
	if geo.AreaByID(m, half) != nil {
		return nil
	} else if err := Settled(a); err != nil {
		return err
	} else if len(a.Lineage) == maxLineage {
		return refusal.New(refusal.Invalid, "%s has been halved %d times already", a.Name, maxLineage)
	}
	low, high := cut.halves(geo.Box(a.Box))
	// Only an empty box does not overlap itself.
	leavesEmptyHalf := !low.Overlaps(low) || !high.Overlaps(high)
	resized := cut.planned != (motion.Box{}) && cut.planned != geo.Box(a.Box)
	if leavesEmptyHalf || resized {
		return refusal.New(refusal.Busy, "%s has changed meanwhile", a.Name)
	}
	added := &pb.MapArea{Id: half, Declared: a.Declared, Box: geo.BoxMessage(high), MaxPlayers: a.MaxPlayers, State: pb.MapArea_OPENING}
	setLineage(added, a.Lineage+"1")
	m.Areas = append(m.Areas, added)
	return nil
}

// Split shrinks an area and starts its new half on a host.
func Split(m *pb.RoomMap, area, half, host string, cut Cut, now time.Time) error {
	a, b := geo.AreaByID(m, area), geo.AreaByID(m, half)
	if b != nil && b.State == pb.MapArea_ACTIVE {
		return nil
	} else if err := Settled(a); err != nil {
		return err
	}
	low, high := cut.halves(geo.Box(a.Box))
	if b.GetState() != pb.MapArea_OPENING || b.Lineage != a.Lineage+"1" || geo.Box(b.Box) != high {
		return refusal.New(refusal.Busy, "%s has changed meanwhile", a.Name)
	}
	Reshape(a, low, now)
	setLineage(a, a.Lineage+"0")
	b.State = pb.MapArea_ACTIVE
	b.Host = host
	b.Epoch = 1
	b.ChangedUnixMs = now.UnixMilli()
	return nil
}

// Reshape gives an area a new box. Its Was field then covers the old box too, until the entities there have moved on.
func Reshape(a *pb.MapArea, box motion.Box, now time.Time) {
	was := geo.Box(a.Box)
	if a.Was != nil {
		was = geo.Union(was, geo.Box(a.Was))
	}
	a.Was = geo.BoxMessage(was)
	a.Box = geo.BoxMessage(box)
	a.ChangedUnixMs = now.UnixMilli()
}

// Halves returns the two halves of the split that made an area, if neither has been split again.
func Halves(m *pb.RoomMap, a *pb.MapArea) (stays, goes *pb.MapArea) {
	if a.GetLineage() == "" || a.State != pb.MapArea_ACTIVE {
		return nil, nil
	}
	find := func(last string) *pb.MapArea {
		lineage := a.Lineage[:len(a.Lineage)-1] + last
		i := slices.IndexFunc(m.Areas, func(b *pb.MapArea) bool {
			return b.State == pb.MapArea_ACTIVE && b.Declared == a.Declared && b.Lineage == lineage
		})
		if i < 0 {
			return nil
		}
		return m.Areas[i]
	}
	stays, goes = find("0"), find("1")
	if stays == nil || goes == nil {
		return nil, nil
	}
	return stays, goes
}

// Merge gives the half that stays both boxes, and drains the other.
func Merge(m *pb.RoomMap, drained string, now time.Time) error {
	half := geo.AreaByID(m, drained)
	if half.GetState() == pb.MapArea_DRAINING {
		return nil
	}
	stays, goes := Halves(m, half)
	if goes == nil || goes != half {
		return refusal.New(refusal.Busy, "the halves have changed meanwhile")
	}
	for _, a := range []*pb.MapArea{stays, goes} {
		if err := Settled(a); err != nil {
			return err
		}
	}
	stays.Box = geo.BoxMessage(geo.Union(geo.Box(stays.Box), geo.Box(goes.Box)))
	stays.ChangedUnixMs = now.UnixMilli()
	setLineage(stays, stays.Lineage[:len(stays.Lineage)-1])
	goes.State = pb.MapArea_DRAINING
	return nil
}

// Move asks an area's host to hand it to another.
func Move(m *pb.RoomMap, area, host string, now time.Time) error {
	a := geo.AreaByID(m, area)
	if a != nil && (a.Host == host || a.NextHost == host) {
		return nil
	} else if err := Settled(a); err != nil {
		return err
	}
	a.NextHost = host
	a.ChangedUnixMs = now.UnixMilli()
	return nil
}
