package testload

import "testing"

func TestNoMoreSharesAreHeldThanThereAre(t *testing.T) {
	s := stock{folder: t.TempDir(), size: 3}
	take := func(need Shares) (release func()) {
		t.Helper()
		release, err := s.take(need)
		if err != nil {
			t.Fatal(err)
		}
		return release
	}
	wantNoneFree := func(when string) {
		t.Helper()
		if share, err := s.tryOne(); share != nil || err != nil {
			t.Fatalf("%s, a share is free (error: %v)", when, err)
		}
	}

	releaseTwo := take(2)
	releaseOne := take(1)
	wantNoneFree("with two and one of three taken")
	releaseTwo()
	releaseTwo = take(2)
	wantNoneFree("with the two taken again")
	releaseOne()
	releaseTwo()

	releaseAll := take(5)
	defer releaseAll()
	wantNoneFree("after a need for more than there is")
}
