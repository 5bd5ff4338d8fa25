package replay

import (
	"errors"
	"slices"

	"github.com/cespare/xxhash/v2"
	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/model/geo"
	"github.com/areamesh/areamesh/internal/model/pb"
)

// A large room's map is sent once for all of a host's tapes. A copy in each would cost the square of its areas.

const (
	// mostAreasInTape is the largest map that each tape holds for itself.
	mostAreasInTape = 16
	// rememberedMaps is how many versions a host knows that it has sent. An area starts with the one that it was restored under.
	rememberedMaps = 16
	// keptMaps is how many versions a verifier keeps, for the tapes of hosts that lag behind the others.
	keptMaps = 128
)

var errNoMap = errors.New("its map is missing")

// sentMap is a version of its room's map that a recorder has been sent.
type sentMap struct {
	room   *pb.RoomMap
	digest uint64
}

// shareMap returns a small map encoded. Of a large one it returns the digest, having sent it to those who lack it.
func (t *Tape) shareMap(room *pb.RoomMap) (encoded []byte, digest uint64) {
	if len(room.Areas) <= mostAreasInTape {
		return marshal(room), 0
	}
	for _, l := range t.listeners {
		digest = t.recorders.sendMapOnce(l, room)
	}
	return nil, digest
}

func (rs *Recorders) sendMapOnce(to *lease, room *pb.RoomMap) (digest uint64) {
	if i := slices.IndexFunc(to.maps, func(sent sentMap) bool { return sent.room == room }); i >= 0 {
		return to.maps[i].digest
	}
	data := marshal(room)
	digest = xxhash.Sum64(data)
	rs.send(to, &pb.TapePiece{Epoch: digest, OfMap: true}, data)
	if len(to.maps) == rememberedMaps {
		to.maps = slices.Delete(to.maps, 0, 1)
	}
	to.maps = append(to.maps, sentMap{room, digest})
	return digest
}

// sharedMaps holds the latest maps that a recording has had, by digest.
type sharedMaps struct {
	byDigest map[uint64]*geo.Index
	// digests is oldest first.
	digests []uint64
}

func (s *sharedMaps) add(digest uint64, data []byte) error {
	room := &pb.RoomMap{}
	if err := proto.Unmarshal(data, room); err != nil {
		return err
	}
	if s.byDigest == nil {
		s.byDigest = map[uint64]*geo.Index{}
	}
	if len(s.digests) == keptMaps {
		delete(s.byDigest, s.digests[0])
		s.digests = s.digests[1:]
	}
	s.byDigest[digest] = geo.NewIndex(room)
	s.digests = append(s.digests, digest)
	return nil
}

// find is the inverse of shareMap.
func (s *sharedMaps) find(encoded []byte, digest uint64) (*geo.Index, error) {
	if digest == 0 {
		room := &pb.RoomMap{}
		err := proto.Unmarshal(encoded, room)
		return geo.NewIndex(room), err
	}
	if index := s.byDigest[digest]; index != nil {
		return index, nil
	}
	return nil, errNoMap
}
