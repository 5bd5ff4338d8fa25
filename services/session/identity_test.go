package session

import (
	"testing"

	"github.com/areamesh/areamesh/internal/control/login"
	"github.com/areamesh/areamesh/internal/control/vault"
	"github.com/areamesh/areamesh/internal/storage/memstore"
)

// The vault is empty, as it is once the character with the unclean name has been deleted.
func TestAnExactRequestNeverReachesACleanNamesake(t *testing.T) {
	s := &service{config: Config{TrustNames: true}, vault: vault.Vault{Players: &memstore.Bucket{}}}
	unclean := "Mage\u200b"
	for exact, want := range map[bool]string{false: "Mage", true: unclean} {
		who, err := s.identify(t.Context(), loginRequest{Name: "Ada", Character: &unclean, exact: exact})
		if err != nil || who.Player != login.Digest(login.Digest("name", "Ada"), want) {
			t.Errorf("exact %v: reached %+q (%v), want %+q", exact, who.Character, err, want)
		}
	}
}
