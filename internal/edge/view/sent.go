package view

// keptPackets is how many snapshots can await their acknowledgement.
const keptPackets = 32

// sentLog remembers the entries of the snapshots that may yet be acknowledged, oldest first.
type sentLog struct {
	acks    acks
	latest  uint64
	packets []sentPacket
	entries []sentEntry
}

// acks has bit i set if packet newest-i was acknowledged since the last look.
type acks struct{ newest, mask uint64 }

type sentPacket struct {
	sequence uint64
	// end is the index after its last entry.
	end int
}

type sentEntry struct {
	slot, send uint16
	version    uint32
}

// close gives the entries since the last call to a packet.
func (l *sentLog) close(packet uint64) {
	l.latest = packet
	if len(l.entries) == 0 {
		return
	}
	l.packets = append(l.packets, sentPacket{packet, len(l.entries)})
	l.forget(max(len(l.packets)-keptPackets, 0))
}

func (l *sentLog) forget(packets int) {
	if packets == 0 {
		return
	}
	entries := l.packets[packets-1].end
	l.packets = append(l.packets[:0], l.packets[packets:]...)
	l.entries = append(l.entries[:0], l.entries[entries:]...)
	for i := range l.packets {
		l.packets[i].end -= entries
	}
}

// Acked notes that the client has applied the snapshot of a packet. It takes effect at the next
// Look, which needs the slots anyway.
func (v *Viewer) Acked(packet uint64) {
	a := &v.sent.acks
	if packet > a.newest {
		a.mask = a.mask << (packet - a.newest)
		a.newest = packet
	}
	a.mask |= 1 << (a.newest - packet)
}

// applyAcks also forgets the packets that were overtaken: a client never applies a late one.
func (v *Viewer) applyAcks() {
	l, done, start := &v.sent, 0, 0
	for _, p := range l.packets {
		if p.sequence > l.acks.newest {
			break
		}
		if l.acks.mask>>(l.acks.newest-p.sequence)&1 != 0 {
			for _, e := range l.entries[start:p.end] {
				if s := &v.slots[e.slot]; s.announced && p.sequence > s.basePacket {
					s.acked = e.version
					s.baseSend = e.send
					s.basePacket = p.sequence
					s.hasBase = true
				}
			}
		}
		done++
		start = p.end
	}
	l.forget(done)
}
