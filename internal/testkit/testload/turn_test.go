package testload

import "testing"

func TestOnlySoManyPackagesHaveATurnAtOnce(t *testing.T) {
	folder := t.TempDir()
	first, second := awaitTurn(folder, 2), awaitTurn(folder, 2)
	defer second.Close()
	if tryTurn(folder, 2) != nil {
		t.Fatal("a third package got one of two turns")
	}
	if err := first.Close(); err != nil {
		t.Fatal(err)
	}
	third := tryTurn(folder, 2)
	if third == nil {
		t.Fatal("a turn that was given up is not free")
	}
	defer third.Close()
}
