package gateway

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"net"
	"slices"
	"testing"
	"testing/iotest"
	"testing/synctest"
	"time"
)

const opText = 0x1

// frameOf returns a masked frame whose payload looks like pings.
func frameOf(opcode byte, size int) []byte {
	frame := []byte{0x80 | opcode, 0x80 | byte(size)}
	switch {
	case size > 0xFFFF:
		frame = binary.BigEndian.AppendUint64([]byte{frame[0], 0x80 | 127}, uint64(size))
	case size > 125:
		frame = binary.BigEndian.AppendUint16([]byte{frame[0], 0x80 | 126}, uint16(size))
	}
	return append(frame, bytes.Repeat([]byte{0x80 | opPing}, 4+size)...)
}

func meterOver(sent io.Reader, extraFrame func(int) error) *meteredConn {
	conn, _ := net.Pipe()
	return newMeteredConn(conn, bufio.NewReader(sent), extraFrame)
}

func TestEveryFrameThatBeginsNoMessageIsCounted(t *testing.T) {
	sent := slices.Concat(
		frameOf(opPing, 0), frameOf(opText, 125), frameOf(opPong, 7), frameOf(opText, 126), frameOf(opContinuation, 0),
		frameOf(opContinuation, 1<<16), frameOf(opPing, 125), frameOf(opText, 0),
	)
	for _, reader := range []io.Reader{bytes.NewReader(sent), iotest.OneByteReader(bytes.NewReader(sent))} {
		var sizes []int
		got, err := io.ReadAll(meterOver(reader, func(size int) error {
			sizes = append(sizes, size)
			return nil
		}))
		if err != nil || !bytes.Equal(got, sent) || !slices.Equal(sizes, []int{0, 7, 0, 0, 125}) {
			t.Errorf("read %d of %d bytes with %v, and counted %v", len(got), len(sent), err, sizes)
		}
	}
}

func TestAFloodIsReadAtABoundedRate(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began := time.Now()
		_, err := io.Copy(io.Discard, meterOver(bytes.NewReader(frameOf(opText, 4*readRate)), nil))
		// The first second's worth may come at once.
		if took := time.Since(began); err != nil || took < 3*time.Second || took > 3100*time.Millisecond {
			t.Errorf("took %s, with %v", took, err)
		}
	})
}

func TestAClientIsHardlyReadAfterItsFarewell(t *testing.T) {
	for name, c := range map[string]struct {
		sent []byte
		most int
	}{
		"one long frame": {frameOf(opText, 4*lastBytes), lastBytes + 8<<10},
		"many pings":     {bytes.Repeat(frameOf(opPing, 0), 10*lastFrames), lastFrames * len(frameOf(opPing, 0))},
	} {
		synctest.Test(t, func(t *testing.T) {
			conn := meterOver(bytes.NewReader(c.sent), nil)
			conn.beginEnding()
			time.AfterFunc(closeTimeout, func() { _ = conn.Close() })
			read, err := io.Copy(io.Discard, conn)
			if !errors.Is(err, net.ErrClosed) || read == 0 || read > int64(c.most) {
				t.Errorf("%s: read %d bytes, with %v", name, read, err)
			}
		})
	}
}
