package area_test

import (
	"testing"

	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/geo"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/sim/area"
	"github.com/areamesh/areamesh/pkg/motion"
)

const tree = 100

var treeSize = motion.Vec{X: 2, Y: 4, Z: 2}

// displacedTree is a tree near the border that a new obstacle has just moved.
type displacedTree struct {
	*rig
	// eastHolds is a volume of east's, of which west sees nothing.
	eastHolds    motion.Box
	eastIsSilent bool
}

func newDisplacedTree(t *testing.T, eastHolds motion.Box) *displacedTree {
	d := &displacedTree{rig: newRig(t, 0), eastHolds: eastHolds}
	at := motion.Vec{X: borderX - 5}
	err := d.Step(area.Do(tree, func(turn *entity.Turn) error {
		e := turn.Edit(entity.ChangedMotion | entity.ChangedDurable)
		e.Motion.Position = at
		e.Volume = new(motion.Standing(at, treeSize))
		return nil
	}))
	if err != nil {
		t.Fatal(err)
	}
	d.blockTree()
	return d
}

// blockTree puts the scene's one obstacle where the tree stands.
func (d *displacedTree) blockTree() {
	at := d.Resident(tree).Motion.Position
	setting := newConfig(1).Setting
	setting.Scene.Physics = true
	var err error
	setting.Geometry, err = motion.NewGeometry(setting.Geometry.Bounds, []motion.Box{motion.Standing(at, treeSize)}, nil)
	if err != nil {
		d.Fatal(err)
	}
	d.Step(area.Change(setting))
	if d.Resident(tree).Motion.Position == at {
		d.Fatal("the tree was not displaced")
	}
}

// run answers for east alone, and wants the stored tree clear of east's volume after each tick.
func (d *displacedTree) run(ticks int) {
	for range ticks {
		d.step()
		for _, check := range d.Ready(area.WantEffects).Checks {
			answer := &pb.HolderAnswer{}
			if d.eastIsSilent || check.Area != "east" {
				answer = nil
			} else if geo.Box(check.Call.GetCheck().Volume).Overlaps(d.eastHolds) {
				answer.Refusal = refusal.Overlap
			}
			d.Step(area.Checked(check, answer))
		}
		if volume := d.stored().Entities[tree].Volume; volume != nil && volume.Overlaps(d.eastHolds) {
			d.Fatalf("the tree holds %v, which overlaps east's volume", *volume)
		}
	}
}

// expectVolume wants the tree to hold the place where it stands, and nothing left of its claims.
func (d *displacedTree) expectVolume() {
	d.Helper()
	stored := d.stored().Entities
	want := motion.Standing(stored[tree].Motion.Position, treeSize)
	if got := stored[tree].Volume; got == nil || *got != want {
		d.Fatalf("the tree holds %v, want %v", got, want)
	}
	for _, e := range stored {
		if e.Hidden() {
			d.Errorf("%s %d is left", e.Type, e.ID)
		}
	}
}

func TestADisplacedThingMovesOnIfANeighbourHoldsItsNewPlace(t *testing.T) {
	d := newDisplacedTree(t, motion.Standing(motion.Vec{X: borderX - 2}, motion.Vec{X: 20, Y: 4, Z: 20}))
	d.run(600)
	d.expectVolume()
}

func TestADisplacedThingGetsItsVolumeBack(t *testing.T) {
	for name, meanwhile := range map[string]func(*displacedTree){
		"at once":                     func(*displacedTree) {},
		"after a second displacement": func(d *displacedTree) { d.run(1); d.blockTree() },
		"after a failover":            func(d *displacedTree) { d.write(); d.restore(2, d.Now()) },
		"after a failover mid-claim":  func(d *displacedTree) { d.run(1); d.restore(2, d.Now()) },
		"once its neighbour answers": func(d *displacedTree) {
			d.eastIsSilent = true
			d.run(600)
			if d.Resident(tree).Volume != nil {
				d.Error("the tree holds a volume that east was never heard on")
			}
			d.eastIsSilent = false
		},
	} {
		t.Run(name, func(t *testing.T) {
			d := newDisplacedTree(t, motion.Standing(motion.Vec{X: 200}, treeSize))
			meanwhile(d)
			at := d.Resident(tree).Motion.Position
			d.run(120)
			d.expectVolume()
			if now := d.Resident(tree).Motion.Position; now != at {
				t.Errorf("the tree went on from %v to %v", at, now)
			}
		})
	}
}

func TestAClaimAsksAgainWhenAnUnheardNeighbourRetires(t *testing.T) {
	d := newDisplacedTree(t, motion.Standing(motion.Vec{X: 200}, treeSize))
	merging := newConfig(1).Map
	merging.Areas = append(merging.Areas, &pb.MapArea{Id: "half", Box: merging.Areas[1].Box, State: pb.MapArea_DRAINING})
	d.Step(area.SetMap(merging))
	d.run(30)
	// East has answered that the place is free. Now the half hands it what holds the place, and retires.
	d.eastHolds = motion.Standing(d.Resident(tree).Motion.Position, treeSize)
	d.Step(area.SetMap(newConfig(1).Map))
	d.run(600)
	d.expectVolume()
}
