// Package link is the layer inside netcode payloads. It acknowledges packets
// and carries a reliable, ordered channel of messages beside each packet's
// unreliable body. Both ends follow the same rules. The package has no sockets,
// goroutines or clock: now is any monotonic time. Nothing in it is safe for
// concurrent use.
//
// # Packet
//
// Integers are unsigned and little-endian.
//
//	bytes       field
//	1           flags
//	2           sequence, low 16 bits
//	2           ack: low 16 bits of the newest sequence received
//	0 or 1      long delay
//	0, 1, 2, 4  ack bits
//	any         segments
//	the rest    body, possibly empty
//
//	flag bits   meaning
//	0 (0x01)    segments follow
//	1 (0x02)    ack is valid; until then, send ack and bits 2-7 as zero
//	2-3         size of the ack bits: 0, 1 or 2 bytes, or 3 for 4 bytes
//	4-7         delay, 0 to 14; 15 means that the long delay holds it
//
// The delay is the time from receiving packet ack to sending this one, in units
// of 4 ms, rounded down. 255 means too long to tell; always sending that is
// valid, but leaves the peer without a round-trip time. Ack bit i, where 0 is the
// lowest, acknowledges packet ack-1-i. There are 32; high bytes that are left out
// are 0xFF. Bits for sequences below 1 are sent as ones and ignored.
//
// Sequences are 64 bits, start at 1 and rise by one with each packet. To widen a
// 16-bit field, compute reference + int16(field - reference). The reference for
// sequence is the newest sequence received (at first 0), and for ack the newest
// sent. A connection must therefore end before 32,767 packets in a row are lost.
//
// # Reliable stream
//
// Each direction is a stream of bytes, numbered from offset 0. A message is its
// length as a varint (7 bits a byte, lowest first, 0x80 on all but the last byte,
// at most 5 bytes) and then its bytes. It may be empty. A segment is any run of
// the stream, without regard to message boundaries or to earlier segments:
//
//	bytes   field
//	3       bits 0-16: offset, low 17 bits
//	        bit 17: another segment follows
//	        bits 18-23: length, 1 to 63; 0 means that the long length holds it
//	0 or 2  long length, at least 1
//	length  data
//
// A sender must keep two limits, which make offsets unambiguous. It sends only
// the 32,768 bytes that start at its oldest unacknowledged byte, and one packet
// holds at most 2,048 bytes that were never sent before. New bytes go out in
// order. The receiver widens an offset with limit = next + 32768, where next is
// the first byte it lacked before this packet:
//
//	offset = limit - 1 - ((limit - 1 - field) & 0x1FFFF)
//
// A byte is acknowledged once any packet that carried it is. Packets are never
// resent; bytes are, in new packets, oldest first. This implementation resends
// when the peer acknowledges a later packet but not theirs, or after the round
// trip plus twice its deviation plus 60 ms (250 ms until that is measured).
// Packets with no segments and no body are acknowledged like any other, and each
// end should send at a steady rate.
//
// # Receiving
//
//  1. Refuse the packet, changing nothing, if it is cut short, its sequence is
//     below 1, or a valid ack is below 1 or above the newest sequence sent.
//  2. Ignore it if it was seen before or is more than 32 behind the newest.
//  3. Refuse it, changing nothing, if a segment is cut short, is empty, starts
//     below offset 0 or ends past limit.
//  4. If it is the newest, it becomes ack and its body is handed over. Otherwise
//     it is late: its body is dropped, and its ack bit is set only if the body
//     was empty. So an acknowledged packet's body was always handed over.
//  5. Apply its ack and ack bits. A zero bit never takes an acknowledgement back.
//  6. Keep its segments' bytes at or past next, and deliver each message that is
//     now complete. A length over the receiver's maximum, or of more than
//     5 bytes, ends the connection.
//
// # Example
//
// A second packet, which acknowledges packets 1 and 3 after 8 ms, with the first
// message "hi" and the body "!":
//
//	27  02 00  03 00  FE  00 00 0C  02 68 69  21
package link
