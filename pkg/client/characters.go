package client

import (
	"cmp"
	"context"
	"net/http"
)

// Character is one of an account's characters.
type Character struct {
	// Character is what Options.Character must be to play it.
	Character string `json:"character"`
	Name      string `json:"name"`
	PlayerID  string `json:"playerId"`
}

// Characters lists the characters of the account that Connect would log in to. It disturbs no connection.
func Characters(ctx context.Context, options Options) ([]Character, error) {
	var answer struct{ Characters []Character }
	err := postAsLogin(ctx, options, "/v1/characters", &answer)
	return answer.Characters, err
}

// DeleteCharacter erases the character that Connect would play, for good. If it is connected, that ends with the code "erased".
// Unlike Connect, it does not clean names: spell the character as [Characters] lists it.
func DeleteCharacter(ctx context.Context, options Options) error {
	return postAsLogin(ctx, options, "/v1/characters/delete", &struct{}{})
}

func postAsLogin(ctx context.Context, options Options, path string, answer any) error {
	options.HTTPClient = cmp.Or(options.HTTPClient, http.DefaultClient)
	jwt, err := options.jwt(ctx)
	if err != nil {
		return err
	}
	return options.post(ctx, path, jwt, options.loginFields(), answer)
}
