package area

import (
	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/feed"
	"github.com/areamesh/areamesh/internal/model/geo"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/sim/holder"
	"github.com/areamesh/areamesh/schemas"
)

// messaging is the area's part in the core's events, requests and parcels. It implements holder.MessageExtension.
type messaging struct{ area *Area }

func (ms messaging) Broadcast(from *entity.Entity, to entity.Listeners, event *schemas.GameEvent) func() bool {
	cell := feed.Everywhere
	if to == entity.ToNearby {
		cell = feed.HomeCell(from)
		event.Entity = from.ID
		event.Position = geo.Vector(from.Motion.Position)
		event.Audience = from.Audience
	}
	return func() bool { return ms.area.publisher.feed.Emit(cell, event) }
}

func (ms messaging) BeginRequest(player *holder.Resident, request *schemas.Request) (answer *pb.Baton, handled bool) {
	p := residentOf(player)
	if request.GetSceneLoaded() == nil {
		ms.area.journeys.endLoading(p)
	}
	if !isRoomRequest(request) {
		return nil, false
	}
	return ms.area.journeys.roomRequest(p, request), true
}

func (ms messaging) Locate(id uint64) (area string, known bool) {
	if g := ms.area.ghosts.byID[id]; g != nil {
		return g.owner(), true
	}
	return "", false
}

func (ms messaging) ConsumeParcel(parcel, addressee *holder.Resident) {
	ms.area.claims.consume(residentOf(parcel), residentOf(addressee))
}

func (ms messaging) GiveUpParcel(parcel *holder.Resident) bool {
	return ms.area.claims.giveUp(residentOf(parcel))
}

func (ms messaging) TakeOpening(opening *pb.RoomOpening) error {
	return ms.area.clone.takeOpening(opening)
}

func (ms messaging) Leaving() bool { return ms.area.retirement.leaving() }
func (ms messaging) Closing() bool { return ms.area.clone.state.GetClosing() }

// receiveMail drops the letters of a host that has been replaced. One that was cut off can still have mail in its socket.
func (a *Area) receiveMail(mail *pb.Mail) {
	if len(mail.Letters) == 0 || mail.Epoch >= a.Index.ByID(mail.Origin.GetArea()).GetEpoch() {
		a.core.Mail.Receive(mail)
	}
}
