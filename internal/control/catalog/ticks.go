package catalog

import (
	"time"

	"github.com/areamesh/areamesh/internal/model/pb"
)

// TickAt returns a room's tick at a time of the world's clock.
func TickAt(room *pb.RoomMap, tickRate int, now time.Time) uint64 {
	seconds := now.Unix() - room.OpenedUnixMs/1000
	return uint64(max(seconds, 0))*uint64(tickRate) + uint64(now.Nanosecond())*uint64(tickRate)/uint64(time.Second)
}

// UntilTick returns the wait for the next tick. Rooms open on a whole second, so all of one rate tick together.
func UntilTick(tickRate int, now time.Time) time.Duration {
	rate, into := time.Duration(tickRate), time.Duration(now.Nanosecond())
	return ((into*rate/time.Second+1)*time.Second+rate-1)/rate - into
}
