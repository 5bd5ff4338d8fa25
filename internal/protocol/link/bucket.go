package link

import "time"

// Bucket is a token bucket for what happens on every packet, where the lock, the time.Time and the
// size of a rate.Limiter would count. Use that for anything rarer. The caller keeps the rate and
// the burst, and may change them at any time.
type Bucket struct {
	tokens   float64
	filledAt time.Duration
}

// NewBucket returns a bucket that holds some tokens.
func NewBucket(tokens float64) Bucket { return Bucket{tokens: tokens} }

// Refill adds what has accrued since the last call, up to burst, and returns the tokens held.
func (b *Bucket) Refill(now time.Duration, perSecond, burst float64) float64 {
	if now > b.filledAt {
		b.tokens += perSecond * (now - b.filledAt).Seconds()
		b.filledAt = now
	}
	b.tokens = min(b.tokens, burst)
	return b.tokens
}

// Spend takes tokens out. Taking more than there are leaves a debt.
func (b *Bucket) Spend(tokens float64) { b.tokens -= tokens }

// Allow spends tokens if there are enough after a refill, and reports whether there were.
func (b *Bucket) Allow(now time.Duration, tokens, perSecond, burst float64) bool {
	if b.Refill(now, perSecond, burst) < tokens {
		return false
	}
	b.Spend(tokens)
	return true
}
