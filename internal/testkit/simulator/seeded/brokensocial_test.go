package seeded

import (
	"bytes"

	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/testkit/simulator"
)

// forgeParcels replaces some text in the parcels of one name and kind, as they reach the target of a migration.
func forgeParcels(name string, kind pb.Parcel_Kind, old, forged string) func(*run) {
	return func(r *run) {
		r.onAreaCall(func(_ *simulator.Delivery, call *pb.HolderCall) {
			m := call.GetSettle()
			if m.GetStatus() != pb.Migration_COMMITTED || !proto.Equal(m.Target, call.Holder) {
				return
			}
			release := m.Sources[0].Release
			for i, e := range must(entity.DecodeAll(release.State)) {
				if p := e.Parcel; p.GetName() == name && p.Kind == kind {
					p.Data = bytes.ReplaceAll(p.Data, []byte(old), []byte(forged))
					p.Answer = bytes.ReplaceAll(p.Answer, []byte(old), []byte(forged))
					release.State[i] = e.Encode()
				}
			}
		})
	}
}
