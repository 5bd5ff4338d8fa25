package auth

import (
	"bytes"
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rsa"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/big"
	"slices"
)

const (
	maxKeys    = 64
	minRSABits = 2048
	// maxRSABits bounds the work of checking one signature.
	maxRSABits = 4096
)

// signingKey is a public key that an issuer lists.
type signingKey struct {
	id string
	// algorithm is "" if the key may be used with any that suits its type.
	algorithm string
	public    crypto.PublicKey
}

// parseKeys reads a JWK Set (RFC 7517). It skips what is not a public signing key, so that one odd entry
// does not spoil the rest. A set with no keys is no failure: that is how an issuer withdraws its last one.
func parseKeys(body []byte) (keys []signingKey, err error) {
	var set struct{ Keys []json.RawMessage }
	if json.Unmarshal(body, &set) != nil || set.Keys == nil {
		return nil, errors.New("its answer is not a JSON key set")
	}
	for _, entry := range set.Keys {
		var key jwk
		if json.Unmarshal(entry, &key) != nil || key.D != nil || key.Use != "" && key.Use != "sig" {
			continue
		}
		if public, usable := key.public(); usable {
			keys = append(keys, signingKey{id: key.Kid, algorithm: key.Alg, public: public})
		}
	}
	if len(keys) > maxKeys {
		return nil, fmt.Errorf("it lists %d usable signing keys, which is more than %d", len(keys), maxKeys)
	}
	return keys, nil
}

// jwk holds the members of a JSON Web Key that matter here, under the names of RFC 7518.
type jwk struct {
	Kty, Use, Kid, Alg string
	// N and E are an RSA key's modulus and exponent.
	N, E base64URL
	// X and Y are a point on the curve Crv. An Ed25519 key has only X.
	Crv  string
	X, Y base64URL
	// D is the private part. Whoever has read the set could sign with a key that has one.
	D *string
}

type base64URL []byte

func (b *base64URL) UnmarshalText(text []byte) (err error) {
	*b, err = base64.RawURLEncoding.AppendDecode(nil, text)
	return err
}

var curves = map[string]elliptic.Curve{"P-256": elliptic.P256(), "P-384": elliptic.P384(), "P-521": elliptic.P521()}

func (k jwk) public() (_ crypto.PublicKey, usable bool) {
	switch {
	case k.Kty == "RSA":
		n, e := new(big.Int).SetBytes(k.N), new(big.Int).SetBytes(k.E)
		if n.BitLen() < minRSABits || n.BitLen() > maxRSABits || !e.IsInt64() || e.Int64() < 2 || e.Int64() > math.MaxInt32 {
			return nil, false
		}
		return &rsa.PublicKey{N: n, E: int(e.Int64())}, true
	case k.Kty == "EC" && curves[k.Crv] != nil && len(k.X) == len(k.Y):
		const uncompressed = 4
		key, err := ecdsa.ParseUncompressedPublicKey(curves[k.Crv], slices.Concat(base64URL{uncompressed}, k.X, k.Y))
		return key, err == nil
	case k.Kty == "OKP" && k.Crv == "Ed25519" && len(k.X) == ed25519.PublicKeySize:
		return ed25519.PublicKey(k.X), !hasSmallOrder(k.X)
	}
	return nil, false
}

// smallOrderPoints are the Ed25519 keys for which anyone can make a signature, less the bit that holds
// the sign of x. crypto/ed25519 accepts them, and one is all zeros, as a key that was never filled in is.
var smallOrderPoints = []string{
	"0000000000000000000000000000000000000000000000000000000000000000",
	"0100000000000000000000000000000000000000000000000000000000000000",
	"26e8958fc2b227b045c3f489f2ef98f0d5dfac05d3c63339b13802886d53fc05",
	"c7176a703d4dd84fba3c0b760d10670f2a2053fa2c39ccc64ec7fd7792ac037a",
	"ecffffffffffffffffffffffffffffffffffffffffffffffffffffffffffff7f",
	"edffffffffffffffffffffffffffffffffffffffffffffffffffffffffffff7f",
	"eeffffffffffffffffffffffffffffffffffffffffffffffffffffffffffff7f",
}

func hasSmallOrder(key []byte) bool {
	unsigned := bytes.Clone(key)
	unsigned[len(unsigned)-1] &= 0x7f
	return slices.Contains(smallOrderPoints, hex.EncodeToString(unsigned))
}
