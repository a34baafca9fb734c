package cli

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"maps"
	"net/http"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/go-jose/go-jose/v4/jwt"
	"github.com/spf13/cobra"

	"github.com/clouddriver/clouddriver/pkg/apiv1"
	"github.com/clouddriver/clouddriver/pkg/client"
)

// login returns the user to claim or the token to show. At most one is set.
func (r *remote) login() (user string, token client.TokenSource, err error) {
	user = cmp.Or(r.user, os.Getenv("CLOUDDRIVER_USER"))
	if r.tokenFile != "" {
		token = client.TokenFile(r.tokenFile)
	} else if token, err = client.TokenFromEnvironment(); err != nil {
		return "", nil, err
	}
	if token != nil && user != "" {
		return "", nil, errors.New("a token names its own user, so --user and CLOUDDRIVER_USER cannot be given with one")
	}
	return user, token, nil
}

// tokenExpiry returns when the token in CLOUDDRIVER_TOKEN expires, or zero if that token
// is not in use or does not say. Only the service verifies it.
func (r *remote) tokenExpiry() time.Time {
	parts := strings.Split(os.Getenv("CLOUDDRIVER_TOKEN"), ".")
	if r.tokenFile != "" || len(parts) != 3 {
		return time.Time{}
	}
	var claims jwt.Claims
	payload, err := base64.RawURLEncoding.DecodeString(parts[1])
	if err != nil || json.Unmarshal(payload, &claims) != nil {
		return time.Time{}
	}
	return claims.Expiry.Time()
}

// bearer adds a token to every request, so its client must follow no redirect.
type bearer struct {
	token client.TokenSource
	next  http.RoundTripper
}

func (b bearer) RoundTrip(req *http.Request) (*http.Response, error) {
	if b.token == nil {
		return b.next.RoundTrip(req)
	}
	token, err := b.token.Token(req.Context())
	if err != nil {
		return nil, err
	}
	req = req.Clone(req.Context())
	req.Header.Set("Authorization", "Bearer "+token)
	return b.next.RoundTrip(req)
}

func whoamiCommand() *cobra.Command {
	cmd := newRemote(&cobra.Command{
		Use:   "whoami",
		Short: "Show who the service takes you for, and what you may do",
		Long: "Show who the service takes you for, how that was proved, and what you may do.\n\n" +
			"The exit code is 1 if the service refuses you, or ignores your token.",
		Example: `  clouddriver whoami --token-file /var/run/secrets/tokens/clouddriver`,
	})
	return cmd.does(func(ctx context.Context, c *client.Client, out *output, _ []string) error {
		me, err := c.WhoAmI(ctx)
		if err != nil {
			return err
		}
		out.data(me)
		if out.forPeople() {
			printIdentity(out, me)
		}
		_, token, err := cmd.login()
		switch {
		case token != nil && me.Proof.Method != apiv1.ProofToken:
			return errors.New("the token had no effect: the service has no clouddriver.auth.oidc, or a proxy dropped the header")
		case me.Denied != "":
			return errors.New(me.Denied)
		}
		return err
	})
}

func printIdentity(out *output, me apiv1.WhoAmI) {
	out.line("user:  %s", me.User)
	out.line("proof: %s", me.Proof.String())
	rights := me.Rights
	if len(rights.Roles) > 0 {
		out.line("roles: %s", strings.Join(rights.Roles, ", "))
	}
	var rows [][]string
	add := func(resource string, actions map[string][]string) {
		for _, name := range slices.Sorted(maps.Keys(actions)) {
			rows = append(rows, []string{resource + " " + name, strings.Join(actions[name], ", ")})
		}
	}
	add("account", rights.Accounts)
	add("application", rights.Applications)
	if rights.OtherApplications {
		rows = append(rows, []string{"unrestricted applications", "READ, WRITE, EXECUTE"})
	}
	if rights.AccountManager {
		rows = append(rows, []string{"stored accounts", "manage"})
	}
	if rights.Admin {
		rows = append(rows, []string{"everything", "admin"})
	}
	out.table("", "RESOURCE,RIGHTS", rows)
}
