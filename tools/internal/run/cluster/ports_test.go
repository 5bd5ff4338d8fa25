package cluster

import "testing"

func TestAReservedPortIsNotChosenAgainWhileNothingListensOnIt(t *testing.T) {
	reserved, release, err := ReservePort()
	if err != nil {
		t.Fatal(err)
	}
	defer release()
	// Another process may start its search anywhere.
	ports.next = (reserved - firstPort - 2 + portCount) % portCount
	if chosen, err := FreePort(); err != nil || chosen == reserved {
		t.Errorf("with %d reserved, got %d and error %v", reserved, chosen, err)
	}
}
