package scenarios

import (
	"bytes"
	"fmt"
	"slices"
	"testing"

	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/pkg/client"
	"github.com/areamesh/areamesh/pkg/motion"
	"github.com/areamesh/areamesh/schemas"
	"github.com/areamesh/areamesh/tools/internal/e2e/driver"
)

func TestTraitsRecordsAndTheManifestReachThoseWhoMaySeeThem(t *testing.T) {
	t.Parallel()
	w := start(t, playground())
	join := func(name string, hidden ...string) *driver.Player {
		return w.JoinWith(client.Options{Name: name, On: client.Handlers{Trait: func(_ uint64, trait string, value []byte) {
			if slices.ContainsFunc(hidden, func(word string) bool { return bytes.Contains(value, []byte(word)) }) {
				t.Errorf("%s was sent %s = %s", name, trait, value)
			}
		}}})
	}
	awaitBag := func(viewer *driver.Player, entity uint64, want string) {
		w.Await(func() error {
			e, _ := viewer.Entity(entity)
			got := fmt.Sprintf("%s", e.Records["bag"])
			return driver.Unless(got == want, "the bag is seen as %s, want %s", got, want)
		})
	}
	ada, early := join("Ada", "classified"), join("Early", "classified", "private")
	ada.MustCall("wake", "<é> 世界")
	ada.MustCall("pack", map[string]int{"apple": 1, "rope": 2})
	awaitBag(early, ada.EntityID, "map[apple:1 rope:2]")
	ada.MustCall("pack", map[string]int{"apple": 3, "rope": 0, "torch": 4})
	for name, value := range map[string]any{"volume": 2.25, "home": motion.Vec{X: 1, Y: 2, Z: -3}} {
		if err := ada.SetTrait(w.Context(), ada.EntityID, name, value); err != nil {
			t.Fatal(err)
		}
	}
	driver.WantRefusal(t, ada.SetTrait(w.Context(), ada.EntityID, "volume", 12), "too_loud")
	driver.WantRefusal(t, ada.SetTrait(w.Context(), ada.EntityID, "coins", 99), refusal.Forbidden)
	driver.WantRefusal(t, early.SetTrait(w.Context(), ada.EntityID, "volume", 1), refusal.Forbidden)

	for _, viewer := range []*driver.Player{ada, early, join("Late", "classified", "private")} {
		for name, want := range map[string]string{
			"awake": "true", "count": "9007199254740991", "volume": "2.25", "motto": `"<é> 世界"`, "coins": "0",
			"badge": `"AP8="`, "home": `{"x":1,"y":2,"z":-3}`, "outfit": `{"Hat":"cap","Size":7.5}`,
		} {
			viewer.AwaitTrait(ada.EntityID, name, want)
		}
		awaitBag(viewer, ada.EntityID, "map[apple:3 torch:4]")
	}
	ada.AwaitTrait(ada.EntityID, "diary", `"private"`)

	manifest, fields := early.Manifest(), map[string]*schemas.Manifest_Field{}
	for _, field := range slices.Concat(manifest.Traits, manifest.Records) {
		fields[field.Name] = field
	}
	for name, kind := range map[string]string{
		"awake": "bool", "count": "integer", "volume": "float", "motto": "string", "badge": "bytes",
		"home": "vector", "outfit": "structured", "bag": "integer", "secret": "",
	} {
		if fields[name].GetKind() != kind {
			t.Errorf("the manifest has %s as {%v}, want the kind %q", name, fields[name], kind)
		}
	}
	volume, count := fields["volume"], fields["count"]
	if !volume.OwnerWrites || !volume.Batched || volume.Durable || count.OwnerWrites || !count.Durable ||
		fields["awake"].Priority != schemas.Priority_PRIORITY_HIGH || fields["diary"].GetVisibility() != schemas.Visibility_VISIBILITY_OWNER ||
		!slices.ContainsFunc(manifest.Types, func(kind *schemas.Manifest_Type) bool {
			return kind.Name == "player" && slices.Contains(kind.Records, "bag")
		}) {
		t.Errorf("the manifest is {%v}", manifest)
	}
}
