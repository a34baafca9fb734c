package outbound

import (
	"context"
	"encoding/json"
	"errors"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/google"
)

// GoogleTokens reads a file of Google credentials of any type, workload identity federation included.
// Such a file can name other files and any server, so only the operator may supply it.
// The source keeps ctx for every renewal.
func GoogleTokens(ctx context.Context, file []byte, scopes ...string) (oauth2.TokenSource, error) {
	var header struct{ Type google.CredentialsType }
	if json.Unmarshal(file, &header) != nil {
		return nil, errors.New("it is not JSON")
	}
	found, err := google.CredentialsFromJSONWithType(ctx, file, header.Type, scopes...)
	if err != nil {
		return nil, err
	}
	return found.TokenSource, nil
}
