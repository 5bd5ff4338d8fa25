package scenarios

import (
	"crypto/rand"
	"maps"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/areamesh/areamesh/internal/edge/auth"
	"github.com/areamesh/areamesh/pkg/client"
	"github.com/areamesh/areamesh/tools/internal/e2e/worldtest"
)

func newAccounts() auth.JWTSettings {
	return auth.JWTSettings{JWTSecret: rand.Text() + rand.Text(), JWTIssuer: "accounts", JWTAudience: "valley"}
}

func signed(t *testing.T, by auth.JWTSettings, changes jwt.MapClaims) string {
	t.Helper()
	claims := jwt.MapClaims{"iss": by.JWTIssuer, "aud": by.JWTAudience, "sub": "Ada", "exp": time.Now().Add(time.Hour).Unix()}
	maps.Copy(claims, changes)
	token, err := jwt.NewWithClaims(jwt.SigningMethodHS256, claims).SignedString([]byte(by.JWTSecret))
	if err != nil {
		t.Fatal(err)
	}
	return token
}

func TestEachCharacterOfAnAccountKeepsItsOwnEntity(t *testing.T) {
	t.Parallel()
	w := worldtest.Start(t, valley(roomy))
	knight := w.JoinWith(client.Options{Name: "Ada", Character: "knight"})
	earn(t, knight, 3, 3)
	knight.LogOut()
	mage := w.JoinWith(client.Options{Name: "Ada", Character: "mage"})
	earn(t, mage, 1, 1)
	mage.LogOut()
	earn(t, w.JoinWith(client.Options{Name: "Ada", Character: "knight"}), 1, 4)
	w.Audit(2)
}
