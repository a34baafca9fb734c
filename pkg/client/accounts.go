package client

import (
	"context"
	"iter"
	"net/http"
	"strconv"

	"github.com/clouddriver/clouddriver/pkg/apiv1"
)

// AccountStates lists the accounts that the user may read, or those named, with how each
// one's cluster last answered. It pages as Tasks does.
func (c *Client) AccountStates(ctx context.Context, names ...string) iter.Seq2[apiv1.Account, error] {
	query := params("pageSize", largestPage)
	query["account"] = names
	return items[apiv1.Account](ctx, c, "/v1/accounts", query)
}

// CheckAccount logs in to an account's cluster and asks for its rights in some namespaces, by
// default the account's own. A login that fails is not an error, but the answer's state.
func (c *Client) CheckAccount(ctx context.Context, name string, namespaces ...string) (apiv1.AccountCheck, error) {
	query := params()
	query["namespace"] = namespaces
	return get[apiv1.AccountCheck](ctx, c, route("v1", "accounts", name, "check"), query)
}

// NewAccount is an account to be stored. Only Name and Kubeconfig are needed.
type NewAccount struct {
	Name string `json:"name"`
	// Kubeconfig is the text of one, whose current context is used.
	Kubeconfig       string `json:"kubeconfigContents"`
	DefaultNamespace string `json:"defaultNamespace,omitempty"`
	// Namespaces, when set, are the only ones that it may touch.
	Namespaces []string          `json:"namespaces,omitempty"`
	Labels     map[string]string `json:"labels,omitempty"`
	// Permissions gives the roles that have READ and WRITE.
	Permissions map[string][]string `json:"permissions,omitempty"`
}

// AddAccount stores an account whose name is not in use. It contacts no cluster.
func (c *Client) AddAccount(ctx context.Context, account NewAccount) error {
	return c.saveAccount(ctx, http.MethodPost, account)
}

// SetAccount stores an account, and replaces whole any that has its name.
func (c *Client) SetAccount(ctx context.Context, account NewAccount) error {
	return c.saveAccount(ctx, http.MethodPut, account)
}

func (c *Client) saveAccount(ctx context.Context, method string, account NewAccount) error {
	_, err := call[struct{}](ctx, c, method, "/credentials", nil, struct {
		Type string `json:"type"`
		NewAccount
	}{"kubernetes", account})
	return err
}

// RemoveAccount deletes a stored account, and touches nothing in its cluster. Purge also deletes
// its tasks, revisions and artifact records, which works too once the account has gone.
func (c *Client) RemoveAccount(ctx context.Context, name string, purge bool) (apiv1.AccountRemoval, error) {
	return call[apiv1.AccountRemoval](ctx, c, http.MethodDelete, route("v1", "accounts", name),
		params("purge", strconv.FormatBool(purge)), nil)
}
