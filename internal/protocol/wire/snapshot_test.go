package wire

import "testing"

func TestEntryUsesItsBaseAmongUnacknowledgedOnes(t *testing.T) {
	trackIn := func(packet uint64) Track { return Track{Tick: 3 * packet, Position: [3]int32{100 * int32(packet)}} }
	var tracks Tracks
	for i, base := range []uint64{0, 1, 1, 2} {
		packet := uint64(i + 1)
		from, want, entry := trackIn(base), trackIn(packet), Entry{}
		if base > 0 {
			entry.BaseAge = packet - base
		}
		var delta Delta
		delta.Encode(&from, &want, 60)
		w := NewBitWriter(nil)
		WriteEntry(&w, entry, &delta)
		var got Track
		if err := tracks.Read(w.Bytes(), packet, want.Tick, 60, func(_ uint32, track Track) { got = track }); err != nil || got != want {
			t.Fatalf("packet %d gave %v, %v; want %v", packet, got, err, want)
		}
	}
}
