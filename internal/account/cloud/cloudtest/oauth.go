package cloudtest

import (
	"crypto"
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha256"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"time"
)

// Entra's one tenant, the secret of each of its clients, and AKS's application.
const (
	Tenant       = "contoso.example"
	ClientSecret = "secret-of-the-client"
	AKSServer    = "6dae42f8-4368-4678-94ff-3960e28e3630"
)

var googleKey = sync.OnceValue(func() *rsa.PrivateKey {
	// It fails only for a size that is too small.
	key, _ := rsa.GenerateKey(rand.Reader, 2048)
	return key
})

// GoogleKey returns a service account's key file, whose token_uri is this Cloud's URL and that path.
func (c *Cloud) GoogleKey(email, tokenPath string) string {
	key := pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(googleKey())})
	return fmt.Sprintf(`{"type": "service_account", "client_email": %q, "private_key": %q, "token_uri": %q}`, email, key, c.URL+tokenPath)
}

// goodForGKE reports whether scopes let GKE accept a token and see its email address.
func goodForGKE(scopes string) bool {
	return strings.Contains(scopes, "https://www.googleapis.com/auth/cloud-platform") &&
		strings.Contains(scopes, "https://www.googleapis.com/auth/userinfo.email")
}

// refuseGrant quotes the request, as a careless server would.
func refuseGrant(w http.ResponseWriter, r *http.Request, code string, entraCodes ...int) {
	sendJSON(w, http.StatusBadRequest, map[string]any{"error": code, "error_description": r.PostForm.Encode(), "error_codes": entraCodes})
}

// googleToken takes a service account's assertion (RFC 7523), or a federated token (RFC 8693).
func (c *Cloud) googleToken(w http.ResponseWriter, r *http.Request) {
	switch r.PostFormValue("grant_type") {
	case "urn:ietf:params:oauth:grant-type:jwt-bearer":
		if email := c.signerOf(r.PostFormValue("assertion")); email != "" && !strings.HasPrefix(email, "forbidden@") {
			c.sendToken(w, email)
			return
		}
	case "urn:ietf:params:oauth:grant-type:token-exchange":
		if c.isPodToken(r.PostFormValue("subject_token")) && goodForGKE(r.PostFormValue("scope")) {
			c.sendToken(w, "federated")
			return
		}
	}
	refuseGrant(w, r, "invalid_grant")
}

func (c *Cloud) signerOf(assertion string) (email string) {
	parts := strings.Split(assertion, ".")
	if len(parts) != 3 {
		return ""
	}
	payload, _ := base64.RawURLEncoding.DecodeString(parts[1])
	signature, _ := base64.RawURLEncoding.DecodeString(parts[2])
	digest := sha256.Sum256([]byte(parts[0] + "." + parts[1]))
	var claims struct {
		Iss, Scope, Aud string
		Iat, Exp        int64
	}
	if rsa.VerifyPKCS1v15(&googleKey().PublicKey, crypto.SHA256, digest[:], signature) != nil || json.Unmarshal(payload, &claims) != nil {
		return ""
	}
	if claims.Aud != c.URL+"/google/token" || !goodForGKE(claims.Scope) || claims.Exp < time.Now().Unix() || claims.Exp-claims.Iat > 3600 {
		return ""
	}
	return claims.Iss
}

func (c *Cloud) googleMetadata(w http.ResponseWriter, r *http.Request) {
	if r.Header.Get("Metadata-Flavor") != "Google" || !goodForGKE(r.FormValue("scopes")) {
		w.WriteHeader(http.StatusForbidden)
		return
	}
	c.sendToken(w, "gke-pod")
}

func (c *Cloud) googleImpersonation(w http.ResponseWriter, r *http.Request) {
	email, named := strings.CutSuffix(r.PathValue("call"), ":generateAccessToken")
	caller, err := c.find(strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "))
	var body struct{ Scope []string }
	malformed := json.NewDecoder(r.Body).Decode(&body) != nil || !named
	if malformed || err != nil || !goodForGKE(fmt.Sprint(body.Scope)) || strings.HasPrefix(email, "forbidden@") {
		denial := map[string]any{"status": "PERMISSION_DENIED", "message": r.Header.Get("Authorization")}
		sendJSON(w, http.StatusForbidden, map[string]any{"error": denial})
		return
	}
	token, expires := c.issue(grant{who: caller.who + ">" + email})
	sendJSON(w, http.StatusOK, map[string]any{"accessToken": token, "expireTime": expires.UTC()})
}

// entra serves the client credentials grant, with a secret or with a federated token.
func (c *Cloud) entra(w http.ResponseWriter, r *http.Request) {
	client := r.PostFormValue("client_id")
	federated := r.PostFormValue("client_assertion_type") == "urn:ietf:params:oauth:client-assertion-type:jwt-bearer"
	switch {
	case r.PathValue("tenant") != Tenant || r.PostFormValue("grant_type") != "client_credentials" || r.PostFormValue("scope") != AKSServer+"/.default":
		refuseGrant(w, r, "invalid_request")
	case federated && c.isPodToken(r.PostFormValue("client_assertion")) && !r.PostForm.Has("client_secret"):
		c.sendToken(w, "federated>"+client)
	case !federated && r.PostFormValue("client_secret") == ClientSecret && client != "forbidden":
		c.sendToken(w, "secret>"+client)
	default:
		refuseGrant(w, r, "invalid_client", 7000215)
	}
}
