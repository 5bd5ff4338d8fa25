package writelog

import (
	"strings"
	"testing"
)

func wantProblem(t *testing.T, name string, problems []string, want string) {
	t.Helper()
	if got := strings.Join(problems, "; "); !strings.Contains(got, want) || want == "" && got != "" {
		t.Errorf("%s: the problems are %q, want %q", name, got, want)
	}
}

func TestALedgerFindsGoodsThatWereLostDoubledOrPutBack(t *testing.T) {
	ada, bank, mail := Store{Inventory, "ada"}, Store{Bank, "oaks"}, Store{Mail, "bo"}
	var l Ledger
	l.Add(Transfer{Kind: Grant, To: ada, Amount: 100, Outcome: Acked})
	l.Add(Transfer{Kind: Deposit, From: ada, To: bank, Amount: 20, Outcome: Acked})
	l.Add(Transfer{Kind: Deposit, From: ada, To: bank, Amount: 500, Outcome: Refused})
	l.Add(Transfer{Kind: Send, From: ada, To: mail, Amount: 3, Outcome: Unknown})
	spent := map[Store]int{ada: 5}
	for name, test := range map[string]struct {
		held map[Store]int
		want string
	}{
		"the letter was sent":     {map[Store]int{ada: 72, bank: 20, mail: 3}, ""},
		"it was not":              {map[Store]int{ada: 75, bank: 20}, ""},
		"it was doubled":          {map[Store]int{ada: 75, bank: 20, mail: 3}, "not conserved"},
		"it was lost":             {map[Store]int{ada: 72, bank: 20}, "not conserved"},
		"the deposit was undone":  {map[Store]int{ada: 95}, "the bank of oaks holds 0, and should hold from 20 to 20"},
		"a stranger has got some": {map[Store]int{ada: 72, bank: 20, {Mail, "cy"}: 3}, "the mail of cy holds 3"},
	} {
		wantProblem(t, name, l.Check(test.held, spent).Problems, test.want)
	}
	l.Add(Transfer{Kind: Grant, To: ada, Amount: 1, Outcome: Unknown})
	wantProblem(t, "a grant is open", l.Check(map[Store]int{ada: 75, bank: 20}, spent).Problems, "never answered")
}

func TestAnOutboxMustEqualWhatWasPlaced(t *testing.T) {
	placed := Placed([]Write{{Kind: Place, Owner: "ada", Tree: 1, Outcome: Acked}, {Kind: Place, Owner: "bo"}}, []Tree{{ID: 2, Owner: "bo"}})
	felled, standing := Placement{"a", 1, "ada"}, Placement{"b", 2, "bo"}
	for name, test := range map[string]struct {
		items []Placement
		want  string
	}{
		"a repeat":         {[]Placement{felled, standing, felled}, ""},
		"one missing":      {[]Placement{felled}, "lacks tree 2"},
		"one undone":       {[]Placement{felled, standing, {"c", 3, "bo"}}, "did not place"},
		"a second id":      {[]Placement{felled, standing, {"c", 2, "bo"}}, "under two ids"},
		"one id for two":   {[]Placement{felled, {"a", 2, "bo"}}, "has both"},
		"the wrong player": {[]Placement{felled, {"b", 2, "ada"}}, "did not place"},
	} {
		_, problems := CheckOutbox(test.items, placed)
		wantProblem(t, name, problems, test.want)
	}
}
