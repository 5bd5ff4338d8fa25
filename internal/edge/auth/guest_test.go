package auth

import "testing"

// Keys that players hold must stay valid whatever a later Go makes of rand.Text.
func TestAGuestKeyHasALengthOfOurOwn(t *testing.T) {
	const issued = "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
	if key := issued + "-" + guestChecksum(issued); !IsGuestKey(key) || len(NewGuestKey()) != len(key) {
		t.Errorf("%s is refused, or new keys such as %s have another length", key, NewGuestKey())
	}
	if short := issued[:guestRandomLength-1]; IsGuestKey(short + "-" + guestChecksum(short)) {
		t.Error("a key with less randomness is accepted")
	}
	if key := NewGuestKey(); !IsGuestKey(key) || key == NewGuestKey() {
		t.Errorf("the new key %s is refused, or is given twice", key)
	}
}
