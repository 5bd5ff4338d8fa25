package link

import (
	"testing"
	"time"
)

const testRate = 24 << 10

// saturate spends the whole budget at 20 Hz against a peer that sends at 30 Hz.
// It returns the bytes sent each second and the mean round trip.
func saturate(n *network, b *Budget, seconds int) (rate int, rtt time.Duration) {
	for i := range seconds * 60 {
		if i%3 == 0 {
			if size := min(b.Available(n.now, n.a.Endpoint), 1300); size > MaxHeader {
				size = n.send(n.a, 0, size-MaxHeader)
				b.Spend(size)
				rate += size
			}
		}
		if i%2 == 0 {
			n.send(n.b, 0, 10)
		}
		n.advance(time.Second / 60)
		rtt += n.a.RTT()
	}
	return rate / seconds, rtt / time.Duration(seconds*60)
}

func TestBudgetIgnoresJitterAndLightLoss(t *testing.T) {
	for _, jitter := range []time.Duration{20 * ms, 40 * ms} {
		n, b := newNetwork(t, 1, path{delay: 75 * ms, jitter: jitter, loss: 0.05}), NewBudget(testRate)
		rate, _ := saturate(n, b, 300)
		t.Logf("jitter %v each way: %d bytes a second", jitter, rate)
		if rate > testRate+10 || rate < testRate*(100-int(jitter/ms)/4)/100 {
			t.Errorf("jitter %v each way: %d bytes a second", jitter, rate)
		}
	}
}

func TestBudgetFollowsABottleneck(t *testing.T) {
	const bottleneck = 8 << 10
	for _, queue := range []time.Duration{20 * ms, 3 * time.Second} {
		n, b := newNetwork(t, 1, path{delay: 40 * ms}), NewBudget(testRate)
		saturate(n, b, 5)
		n.a.path.rate = bottleneck
		n.a.path.queue = queue
		saturate(n, b, 15)
		rate, rtt := saturate(n, b, 120)
		t.Logf("queue %v: %d bytes a second, RTT %v", queue, rate, rtt)
		if rate < bottleneck*7/10 || rate > bottleneck*13/10 || rtt > 350*ms {
			t.Errorf("queue %v: %d bytes a second, RTT %v", queue, rate, rtt)
		}
		n.a.path.rate = 0
		saturate(n, b, 25)
		if b.Rate() != testRate {
			t.Errorf("queue %v: recovered to %d", queue, b.Rate())
		}
	}
}

func TestBudgetStopsAtItsFloor(t *testing.T) {
	for limit, want := range map[int]int{testRate: floorRate, 1000: 1000} {
		n, b := newNetwork(t, 1, path{loss: 1}), NewBudget(limit)
		saturate(n, b, 10)
		if b.Rate() != want {
			t.Errorf("limit %d: rate %d, want %d", limit, b.Rate(), want)
		}
	}
}

func TestBudgetBurstAndDebt(t *testing.T) {
	e := New(Config{})
	for limit, burst := range map[int]int{50_000: 5000, 4000: 1200} {
		b := NewBudget(limit)
		b.Available(0, e)
		if got := b.Available(time.Hour, e); got != burst {
			t.Errorf("limit %d: burst %d, want %d", limit, got, burst)
		}
		b.Spend(burst + limit)
		if got := b.Available(time.Hour+time.Second, e); got != 0 {
			t.Errorf("limit %d: %d bytes available in debt", limit, got)
		}
	}
}
