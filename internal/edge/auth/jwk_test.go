package auth

import (
	"bytes"
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"encoding/base64"
	"encoding/json"
	"maps"
	"math/big"
	"testing"
)

var encode = base64.RawURLEncoding.EncodeToString

// listed returns the entry that an issuer lists for a key. An algorithm of "" is left out.
func listed(id, algorithm string, key crypto.PublicKey) (entry map[string]string) {
	switch key := key.(type) {
	case *rsa.PublicKey:
		entry = map[string]string{"kty": "RSA", "n": encode(key.N.Bytes()), "e": encode(big.NewInt(int64(key.E)).Bytes())}
	case *ecdsa.PublicKey:
		xy := must(key.Bytes())[1:]
		entry = map[string]string{"kty": "EC", "crv": key.Params().Name, "x": encode(xy[:len(xy)/2]), "y": encode(xy[len(xy)/2:])}
	case ed25519.PublicKey:
		entry = map[string]string{"kty": "OKP", "crv": "Ed25519", "x": encode(key)}
	case []byte:
		entry = map[string]string{"kty": "oct", "k": encode(key)}
	}
	entry["kid"] = id
	if algorithm != "" {
		entry["alg"] = algorithm
	}
	return entry
}

func keySetOf(entries ...map[string]string) []byte {
	return must(json.Marshal(map[string]any{"keys": entries}))
}

func TestOnlySoundPublicSigningKeysAreTaken(t *testing.T) {
	keys := map[string]crypto.PublicKey{
		"rsa":     must(rsa.GenerateKey(rand.Reader, minRSABits)).Public(),
		"ed25519": ed25519.NewKeyFromSeed([]byte(newSecret()[:32])).Public(),
	}
	for _, curve := range []elliptic.Curve{elliptic.P256(), elliptic.P384(), elliptic.P521()} {
		keys[curve.Params().Name] = must(ecdsa.GenerateKey(curve, rand.Reader)).Public()
	}
	for id, key := range keys {
		entry := listed(id, "", key)
		entry["use"] = "sig"
		got := must(parseKeys(keySetOf(entry)))
		if len(got) != 1 || got[0].id != id || !key.(interface{ Equal(crypto.PublicKey) bool }).Equal(got[0].public) {
			t.Errorf("%s was read as %v", id, got)
		}
	}
	ones := func(n int) string { return encode(bytes.Repeat([]byte{0xff}, n)) }
	for id, mistakes := range map[string][]map[string]string{
		"rsa":     {{"use": "enc"}, {"d": "AQ"}, {"n": ones(minRSABits/8 - 1)}, {"n": ones(maxRSABits/8 + 1)}, {"e": ""}, {"e": "AQ"}, {"e": ones(9)}, {"n": "?"}},
		"P-256":   {{"d": "AQ"}, {"crv": "P-384"}, {"crv": "secp256k1"}, {"y": ""}, {"y": encode(make([]byte, 32))}, {"kty": "OKP"}},
		"ed25519": {{"d": "AQ"}, {"crv": "X25519"}, {"x": ones(31)}, {"x": encode(make([]byte, 32))}, {"x": encode(append(make([]byte, 31), 0x80))}},
	} {
		for _, mistake := range mistakes {
			entry := listed(id, "", keys[id])
			maps.Copy(entry, mistake)
			if got := must(parseKeys(keySetOf(entry))); len(got) != 0 {
				t.Errorf("%s was taken with %.40v", id, mistake)
			}
		}
	}
}
