package httpapi

import (
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/clouddriver/clouddriver/internal/account"
	"github.com/clouddriver/clouddriver/internal/auth"
	"github.com/clouddriver/clouddriver/internal/fault"
	"github.com/clouddriver/clouddriver/internal/kube"
	"github.com/clouddriver/clouddriver/internal/manifest"
	"github.com/clouddriver/clouddriver/pkg/spinnaker"
)

// Callers of go-clouddriver compare these two texts.
var (
	errNoProvider     = fault.New(fault.NotFound, "provider not found")
	errProviderExists = fault.New(fault.Conflict, "provider already exists")
)

// providerRoutes are go-clouddriver's API for stored accounts.
func (s *server) providerRoutes() []route {
	const all, one = "/v1/kubernetes/providers", "/v1/kubernetes/providers/:account"
	creator, owner := manager.ofProviders(), ownAccount.ofProviders()
	routes := []route{
		{http.MethodGet, all, byContent.ofProviders(), s.listProviders},
		{http.MethodGet, one, readAccount.ofProviders(), func(c *call) (any, error) { return s.provider(c) }},
		{http.MethodPost, all, creator, s.saveProvider(account.Create)},
		{http.MethodPut, all, creator, s.saveProvider(account.Either)},
		{http.MethodDelete, one, owner, s.deleteProvider},
		{http.MethodPut, one + "/resources", owner, s.listProviderResources},
		// go-clouddriver forgets its copy of the cluster here. We keep none.
		{http.MethodDelete, one + "/resources", owner, func(c *call) (any, error) {
			_, err := s.provider(c)
			return withStatus(http.StatusNoContent, nil), err
		}},
	}
	for i, r := range routes {
		routes[i].handle = withProviderErrors(r.handle)
	}
	return routes
}

// withProviderErrors also puts the message in "error", where callers of
// go-clouddriver read it.
func withProviderErrors(handle handler) handler {
	return func(c *call) (any, error) {
		reply, err := handle(c)
		if err == nil {
			return reply, nil
		}
		status, message := c.explain(err)
		return withStatus(status, spinnaker.Error{
			Timestamp: time.Now().UnixMilli(), Status: status, Reason: message, Message: message, Errors: []string{message},
		}), nil
	}
}

func (s *server) providers(c *call, keep func(name string) bool) ([]*account.Provider, error) {
	all, err := s.Accounts.Definitions(c)
	providers := []*account.Provider{}
	for _, def := range all {
		if def.Provider != nil && keep(def.Provider.Name) {
			providers = append(providers, def.Provider)
		}
	}
	return providers, err
}

func (s *server) listProviders(c *call) (any, error) {
	return s.providers(c, func(name string) bool { return c.caller.CanAccount(name, auth.Read) })
}

// provider returns the provider that the path names.
func (s *server) provider(c *call) (*account.Provider, error) {
	wanted := c.param("account")
	found, err := s.providers(c, func(name string) bool { return name == wanted })
	if err != nil {
		return nil, err
	}
	if len(found) == 0 {
		return nil, errNoProvider
	}
	return found[0], nil
}

func (s *server) saveProvider(mode account.Mode) handler {
	return func(c *call) (any, error) {
		body, err := c.smallBody("an account")
		if err != nil {
			return nil, err
		}
		var provider account.Provider
		if err := json.Unmarshal(body, &provider); err != nil {
			return nil, fault.New(fault.Invalid, "the body is not a provider: %w", err)
		}
		c.logged = append(c.logged, "account", provider.Name)
		status := http.StatusOK
		if mode == account.Create {
			status = http.StatusCreated
			if _, err := s.Accounts.Get(provider.Name); err == nil {
				return nil, errProviderExists
			}
			if strings.TrimSpace(provider.Namespace) != "" && len(provider.Namespaces) > 0 {
				return nil, fault.New(fault.Invalid, "provider %s: set namespace or namespaces, not both", provider.Name)
			}
		}
		def, err := provider.Definition()
		if err == nil {
			def, err = s.Accounts.Save(c, c.caller, def, mode)
		}
		return withStatus(status, def.Provider), err
	}
}

func (s *server) deleteProvider(c *call) (any, error) {
	err := s.Accounts.Delete(c, c.caller.User, c.param("account"), true)
	if fault.Is(err, fault.NotFound) {
		err = errNoProvider
	}
	return withStatus(http.StatusNoContent, nil), err
}

// providerResource is a row of go-clouddriver's index of a cluster.
type providerResource struct {
	Account     string    `json:"accountName"`
	ID          string    `json:"id"`
	Timestamp   time.Time `json:"timestamp"`
	APIGroup    string    `json:"apiGroup"`
	Version     string    `json:"version"`
	Resource    string    `json:"resource"`
	Kind        string    `json:"kind"`
	Namespace   string    `json:"namespace"`
	Name        string    `json:"name"`
	Application string    `json:"spinnakerApp"`
}

var indexedKinds = []manifest.Kind{manifest.DaemonSet, manifest.Deployment, manifest.Ingress, manifest.ReplicaSet, manifest.Service, manifest.StatefulSet}

// listProviderResources answers the call that makes go-clouddriver rebuild its
// index. We read the cluster instead of an index, so only the listing is left.
func (s *server) listProviderResources(c *call) (any, error) {
	if _, err := s.provider(c); err != nil {
		return nil, err
	}
	acct, err := c.account()
	if err != nil {
		return nil, err
	}
	client, err := acct.Client()
	if err != nil {
		return nil, err
	}
	namespaces := acct.Namespaces
	if len(namespaces) == 0 {
		namespaces = []string{""}
	}
	rows := []providerResource{}
	for _, kind := range indexedKinds {
		resource := kube.Builtin(kind)
		for _, namespace := range namespaces {
			err := client.Each(kube.WithPatience(c, time.Second), resource, namespace, kube.Selector{}, func(obj *manifest.Object) {
				rows = append(rows, providerResource{
					Account: acct.Name, ID: string(obj.GetUID()), Timestamp: obj.GetCreationTimestamp().Time,
					APIGroup: resource.Group, Version: resource.Version, Resource: resource.Resource, Kind: resource.Kind,
					Namespace: obj.GetNamespace(), Name: obj.GetName(), Application: manifest.MonikerOf(obj).App,
				})
			})
			if err != nil {
				return nil, err
			}
		}
	}
	return slices.DeleteFunc(rows, func(r providerResource) bool {
		return r.Application == "" || !c.caller.CanSee(r.Account, r.Application)
	}), nil
}
