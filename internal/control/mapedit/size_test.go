package mapedit

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/control/balance"
	"github.com/areamesh/areamesh/internal/model/geo"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/model/worldfile"
	"github.com/areamesh/areamesh/internal/storage/memstore"
	"github.com/areamesh/areamesh/pkg/motion"
)

const (
	natsMessageBytes = 1 << 20
	hostID           = "area-sim-12345678"
)

// largestScene has as many areas as a world file may, with the longest names, from a height of low.
func largestScene(low float64) *worldfile.Scene {
	scene := &worldfile.Scene{Areas: map[string]*worldfile.Area{}}
	for i := range worldfile.MaxAreas {
		x := float64(i)*100 + 0.1
		scene.Areas[fmt.Sprintf("%048d", i)] = &worldfile.Area{
			Min: worldfile.Point{x, low, 0.1}, Max: worldfile.Point{x + 100, 9.1, 50.1}, MaxPlayers: 1_000_000,
		}
	}
	return scene
}

// mapAfterYears is a scene's map with all that may be added to it without a check.
func mapAfterYears(scene *worldfile.Scene) *pb.RoomMap {
	name := strings.Repeat("r", 48)
	m := &pb.RoomMap{Room: name, Scene: name, OpenedUnixMs: time.Now().UnixMilli(), Closing: true}
	ids := map[string]string{}
	for i, name := range scene.AreaNames() {
		ids[name] = fmt.Sprintf("%012d", i)
	}
	balance.OpenDeclared(m, scene, ids)
	balance.Declare(m, scene, ids, time.Now())
	for _, a := range m.Areas {
		a.Host = hostID
		a.Epoch = math.MaxUint32
		a.ChangedUnixMs = time.Now().UnixMilli()
	}
	return m
}

func TestTheLargestSceneFitsInAMessageHoweverItsAreasArePlaced(t *testing.T) {
	// Two of the fields are only for a kept room, which has one area.
	if worldfile.ValidName(fmt.Sprintf("%049d", 0)) || (&pb.MapArea{}).ProtoReflect().Descriptor().Fields().Len() != 15 {
		t.Fatal("an area can take more than it did: bring this test and areaBytes up to date")
	}
	m := mapAfterYears(largestScene(-1.1))
	if err := CheckGrowth(&pb.RoomMap{}, m); err != nil {
		t.Fatal(err)
	}
	for _, a := range m.Areas {
		a.State = pb.MapArea_DRAINING
	}
	if size := proto.Size(m); size > reservedBytes(m)+1<<10 {
		t.Errorf("the map takes %d bytes, but only %d are reserved", size, reservedBytes(m))
	}
	one := &pb.RoomMap{Areas: m.Areas[:1]}
	a := one.Areas[0]
	a.Was = a.Box
	a.NextHost = hostID
	a.Lineage = "0101"
	if size := proto.Size(one); size > reservedBytes(one) {
		t.Errorf("an area in the middle of changes takes %d bytes, but only %d are reserved", size, reservedBytes(one))
	}
}

func TestAFullMapRefusesToGrowAndSaysWhy(t *testing.T) {
	m := mapAfterYears(largestScene(-1.1))
	wantFull := func(what string, err error) {
		t.Helper()
		if refusal.Code(err) != refusal.TooLarge || !strings.Contains(err.Error(), "the map of room "+m.Room+" is full") {
			t.Errorf("%s gives %v", what, err)
		}
	}
	if err := CheckDeclare(m, largestScene(-1.1)); err != nil {
		t.Errorf("the scene in force is refused: %v", err)
	}
	wantFull("resizing every area", CheckDeclare(m, largestScene(-2.1)))

	ctx, areas := context.Background(), &memstore.Bucket{}
	value, _ := proto.Marshal(m)
	if _, err := areas.Swap(ctx, m.Room, value, 0); err != nil {
		t.Fatal(err)
	}
	split := func(count int) error {
		_, err := Try(ctx, areas, m.Room, func(m *pb.RoomMap) error {
			for i, a := range m.Areas[:count] {
				cut, _ := balance.CutAt(geo.Box(a.Box), motion.Vec{}, 10)
				if err := balance.OpenHalf(m, a.Id, fmt.Sprintf("half%08d", i), cut); err != nil {
					return err
				}
			}
			return nil
		})
		return err
	}
	if err := split(1); err != nil {
		t.Errorf("the first split gives %v", err)
	}
	wantFull("splitting 200 areas", split(200))
	if stored, _ := areas.Get(ctx, m.Room); len(stored.Value) > natsMessageBytes {
		t.Errorf("a map of %d bytes was stored", len(stored.Value))
	}
}

func TestAFailoverOfTheLargestRoomIsStoredAndKeepsItsSuspects(t *testing.T) {
	m := mapAfterYears(largestScene(-1.1))
	ctx, areas := context.Background(), &memstore.Bucket{}
	value, _ := proto.Marshal(m)
	if _, err := areas.Swap(ctx, m.Room, value, 0); err != nil {
		t.Fatal(err)
	}
	_, err := Edit(ctx, areas, m.Room, func(m *pb.RoomMap) bool {
		for i, a := range m.Areas {
			a.Suspicion = &pb.Suspicion{Host: hostID, Build: strings.Repeat("b", 64), DiedUnixMs: time.Now().UnixMilli(), Suspect: i == 0}
		}
		return true
	})
	stored, _, _ := read(ctx, areas, m.Room)
	if size, kept := proto.Size(stored), stored.Areas[0].Suspicion.GetSuspect(); err != nil || size > maxMapBytes || !kept {
		t.Errorf("the map takes %d bytes; its suspect is kept: %t; error: %v", size, kept, err)
	}
}

func TestTheFullestKeptRoomCanBeStowed(t *testing.T) {
	const mostEntities, highestID = 100_000, 1 << 52
	var ids []uint64
	for i := range uint64(mostEntities) {
		ids = append(ids, highestID/mostEntities*(i+1))
	}
	m := mapAfterYears(largestScene(-1.1))
	m.Areas = m.Areas[:1]
	balance.Stow(m.Areas[0], m.Areas[0].Epoch, ids)
	if size := proto.Size(m); size > maxMapBytes || !slices.Equal(slices.Collect(balance.StowedEntities(m.Areas[0])), ids) {
		t.Errorf("the map takes %d bytes, or has lost an entity", size)
	}
}
