package worldfile

import "testing"

func TestATitleIsOneLineThatDisturbsNothing(t *testing.T) {
	w, err := Parse("w.yaml", []byte(`{name: w, scenes: {vale: {title: "\u202eGreen\u2028Vale\u200b"}}}`))
	if err != nil {
		t.Fatal(err)
	}
	if got := w.Scenes["vale"].Title; got != "Green Vale" {
		t.Errorf("the title is %+q", got)
	}
}
