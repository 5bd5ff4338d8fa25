package badlink

import (
	"encoding/binary"
	"errors"
	"net"
	"os"
	"slices"
	"testing"
	"testing/synctest"
	"time"
)

// carry sends count numbered datagrams at once, and returns those that arrive, and when.
func carry(t *testing.T, o Options, up bool, count int) (numbers []int, delays []time.Duration) {
	synctest.Test(t, func(t *testing.T) {
		near, to := net.Pipe()
		from := Wrap(near, o)
		defer from.Close()
		if !up {
			from, to = to, from
		}
		start := time.Now()
		for i := range count {
			if _, err := from.Write(binary.BigEndian.AppendUint16(nil, uint16(i))); err != nil {
				t.Fatal(err)
			}
		}
		_ = to.SetReadDeadline(start.Add(time.Minute))
		for buffer := make([]byte, 2); ; {
			if _, err := to.Read(buffer); errors.Is(err, os.ErrDeadlineExceeded) {
				return
			} else if err != nil {
				t.Fatal(err)
			}
			numbers, delays = append(numbers, int(binary.BigEndian.Uint16(buffer))), append(delays, time.Since(start))
		}
	})
	return numbers, delays
}

func TestEachWayIsDelayedReorderedAndLossy(t *testing.T) {
	const ms = time.Millisecond
	for _, up := range []bool{true, false} {
		o := Options{Delay: 100 * ms, Jitter: 20 * ms, LossPercent: 25, Seed: 1}
		numbers, delays := carry(t, o, up, 1000)
		if len(numbers) < 700 || len(numbers) > 800 || slices.IsSorted(numbers) {
			t.Fatalf("up=%v: %d of 1000 arrived, in order: %v", up, len(numbers), slices.IsSorted(numbers))
		}
		if low, high := slices.Min(delays), slices.Max(delays); low < 80*ms || low > 82*ms || high < 118*ms || high > 120*ms {
			t.Errorf("up=%v: delays run from %s to %s", up, low, high)
		}
		same, _ := carry(t, o, up, 1000)
		o.Seed++
		if other, _ := carry(t, o, up, 1000); !slices.Equal(numbers, same) || slices.Equal(numbers, other) {
			t.Errorf("up=%v: the seed does not decide the faults", up)
		}
	}
}

func TestDelayAloneKeepsOrderAndTheQueueIsBounded(t *testing.T) {
	numbers, _ := carry(t, Options{Delay: time.Second}, true, 2*maxQueued)
	if len(numbers) != maxQueued || !slices.IsSorted(numbers) {
		t.Fatalf("%d arrived, in order: %v", len(numbers), slices.IsSorted(numbers))
	}
}

func TestCloseDeliversWhatIsUnderWay(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		near, far := net.Pipe()
		link, start := Wrap(near, Options{Delay: time.Second}), time.Now()
		_, _ = link.Write([]byte("bye"))
		go link.Close()
		if n, err := far.Read(make([]byte, 8)); n != 3 || time.Since(start) != time.Second {
			t.Fatalf("read %d bytes after %s: %v", n, time.Since(start), err)
		}
		if _, err := link.Read(nil); !errors.Is(err, net.ErrClosed) {
			t.Fatalf("Read after Close gave %v", err)
		}
	})
}
