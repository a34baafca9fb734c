package httpapi

import (
	"net/http"
	"slices"

	"github.com/clouddriver/clouddriver/internal/account"
	"github.com/clouddriver/clouddriver/pkg/spinnaker"
)

func (s *server) credentialRoutes() []route {
	// Fiat builds its permissions from these, so they are neither guarded nor filtered.
	return []route{
		{http.MethodGet, "/credentials", open, s.listCredentials},
		{http.MethodGet, "/credentials/:account", open, s.getCredentials},
		{http.MethodGet, "/credentials/:account/authorized", writeAccount, s.getCredentials},
	}
}

func (s *server) listCredentials(c *call) (any, error) {
	expand, err := c.flag("expand", false)
	if err != nil {
		return nil, err
	}
	s.Accounts.Refresh(c)
	all, accounts := []any{}, s.Accounts.All()
	var namespaces map[string][]string
	if expand {
		namespaces = s.Index.Namespaces(c, accounts)
	}
	for _, acct := range accounts {
		all = append(all, s.describe(acct, namespaces))
	}
	for _, registry := range s.Registries.Credentials(s.Config.Credentials, expand) {
		all = append(all, registry)
	}
	return all, nil
}

func (s *server) getCredentials(c *call) (any, error) {
	if registry, ok := s.Registries.Describe(s.Config.Credentials, c.param("account")); ok {
		return registry, nil
	}
	s.Accounts.Refresh(c)
	acct, err := c.account()
	if err != nil {
		return nil, err
	}
	return s.describe(acct, s.Index.Namespaces(c, []*account.Account{acct})), nil
}

// describe gives the expanded form, unless the accounts' namespaces are nil.
func (s *server) describe(acct *account.Account, namespaces map[string][]string) spinnaker.Credentials {
	labels := s.Config.Credentials
	described := spinnaker.Credentials{
		Name: acct.Name, Type: "kubernetes", CloudProvider: "kubernetes",
		Environment: acct.Environment, AccountType: acct.AccountType,
		RequiredGroupMembership: append([]string{}, acct.RequiredGroupMembership...), Permissions: acct.Permissions,
		PrimaryAccount:              slices.Contains(labels.PrimaryAccountTypes, acct.AccountType),
		ChallengeDestructiveActions: slices.Contains(labels.ChallengeDestructiveActionsEnvironments, acct.Environment),
	}
	described.Labels = acct.Labels
	described.Deploy = acct.Deploy
	if namespaces != nil {
		described.Enabled = true
		described.CacheThreads = max(acct.CacheThreads, 1)
		described.DockerRegistries = []string{}
		described.Namespaces = namespaces[acct.Name]
		described.SpinnakerKindMap = acct.SpinnakerKinds()
	}
	return described
}
