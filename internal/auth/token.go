package auth

import (
	"cmp"
	"context"
	"crypto"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"

	"github.com/clouddriver/clouddriver/internal/config"
	"github.com/clouddriver/clouddriver/internal/fault"
	"github.com/clouddriver/clouddriver/pkg/apiv1"
)

// algorithms are those with a public key. With any other, the key that checks a
// token could also make one.
var algorithms = []jose.SignatureAlgorithm{
	jose.RS256, jose.RS384, jose.RS512, jose.PS256, jose.PS384, jose.PS512, jose.ES256, jose.ES384, jose.ES512, jose.EdDSA,
}

type issuer struct {
	config.Issuer
	keys *keySet
}

// identifyToken takes the values of the Authorization header. No error quotes them.
func (a *Authenticator) identifyToken(ctx context.Context, values []string) (Identity, error) {
	words := strings.Fields(values[0])
	if len(values) > 1 || len(words) != 2 || !strings.EqualFold(words[0], "Bearer") {
		return Identity{}, fault.New(fault.Unauthenticated, "the Authorization header must be Bearer and one token")
	}
	id, err := a.verify(ctx, words[1])
	switch {
	case err == nil:
		return id, nil
	case fault.Is(err, fault.Unavailable):
		return Identity{}, err
	}
	return Identity{}, fault.New(fault.Unauthenticated, "the token is refused: %w", err)
}

func (a *Authenticator) verify(ctx context.Context, token string) (id Identity, _ error) {
	signed, err := jose.ParseSignedCompact(token, algorithms)
	if wrong, ok := errors.AsType[*jose.ErrUnexpectedSignatureAlgorithm](err); ok {
		return id, fmt.Errorf("its algorithm, %.20q, has no public key", wrong.Got)
	}
	if err != nil {
		return id, errors.New("it is not a signed JWT")
	}
	from, err := a.issuerOf(token)
	if err != nil {
		return id, err
	}
	key, err := from.keys.signerOf(ctx, signed)
	if err != nil {
		return id, err
	}
	verifier := oidc.NewVerifier(from.Issuer.Issuer, &oidc.StaticKeySet{PublicKeys: []crypto.PublicKey{key}},
		&oidc.Config{ClientID: from.Audience, SupportedSigningAlgs: []string{signed.Signatures[0].Header.Algorithm}})
	verified, err := verifier.Verify(ctx, token)
	if expired, ok := errors.AsType[*oidc.TokenExpiredError](err); ok {
		if expired.Expiry.IsZero() {
			return id, errors.New("it has no expiry")
		}
		return id, fmt.Errorf("it expired at %s", expired.Expiry.UTC().Format(time.RFC3339))
	}
	if err != nil {
		return id, err
	}
	var claims map[string]any
	if err := verified.Claims(&claims); err != nil {
		return id, err
	}
	user, roles, err := from.read(claims)
	if err != nil {
		return id, err
	}
	id.Proof = apiv1.Proof{Method: apiv1.ProofToken, Issuer: verified.Issuer, Subject: verified.Subject}
	err = a.name(&id, from.UserPrefix, user, roles)
	return id, err
}

// issuerOf reads claims that have not been verified, only to choose who verifies them.
func (a *Authenticator) issuerOf(token string) (*issuer, error) {
	var claims jwt.Claims
	parsed, err := jwt.ParseSigned(token, algorithms)
	if err != nil || parsed.UnsafeClaimsWithoutVerification(&claims) != nil {
		return nil, errors.New("its claims cannot be read")
	}
	var wanted []string
	for _, known := range a.issuers {
		if known.Issuer.Issuer != claims.Issuer {
			continue
		}
		if claims.Audience.Contains(known.Audience) {
			return known, nil
		}
		wanted = append(wanted, known.Audience)
	}
	if len(wanted) > 0 {
		return nil, fmt.Errorf("its audience is %.200q, and must be %s",
			strings.Join(claims.Audience, ", "), strings.Join(wanted, " or "))
	}
	return nil, fmt.Errorf("its issuer, %.200q, is not in clouddriver.auth.oidc", claims.Issuer)
}

func (i *issuer) read(claims map[string]any) (user string, roles []string, _ error) {
	userClaim := cmp.Or(i.UserClaim, "sub")
	user, ok := claimAt(claims, userClaim).(string)
	if !ok {
		return "", nil, fmt.Errorf("it has no text in the claim %s, which names the user", userClaim)
	}
	// Some issuers send this boolean as text.
	if verified, said := claims["email_verified"]; userClaim == "email" && said && verified != true && verified != "true" {
		return "", nil, errors.New("its email address is not verified")
	}
	for _, name := range i.RoleClaims {
		value := claimAt(claims, name)
		values, isList := value.([]any)
		if !isList {
			values = []any{value}
		}
		for _, value := range values {
			if role, isText := value.(string); isText {
				roles = append(roles, role)
			}
		}
	}
	return user, roles, nil
}

// claimAt follows a path whose names may themselves hold dots, as in kubernetes.io.namespace.
func claimAt(claims map[string]any, path string) any {
	if value, ok := claims[path]; ok {
		return value
	}
	for i := range len(path) {
		if inner, ok := claims[path[:i]].(map[string]any); ok && path[i] == '.' {
			if value := claimAt(inner, path[i+1:]); value != nil {
				return value
			}
		}
	}
	return nil
}
