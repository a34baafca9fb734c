// Package docker lists the images and charts in Docker registries.
//
// A listing is whole or it is an error. Igor starts a pipeline for every tag
// that it has not seen, so a tag that was left out once would start one when it
// came back. Nothing is listed until someone asks, and an answer is reused for
// the account's cache interval. A listing that outlasts its caller goes on in the
// background, and is then kept up to date for as long as callers keep asking.
package docker

import (
	"cmp"
	"log/slog"
	"slices"

	"github.com/clouddriver/clouddriver/internal/config"
	"github.com/clouddriver/clouddriver/internal/fault"
	"github.com/clouddriver/clouddriver/pkg/spinnaker"
)

const provider = "dockerRegistry"

// Accounts is every registry account. A nil *Accounts has none. It is safe for
// concurrent use.
type Accounts struct {
	accounts []*account
	jobs     *jobs
}

// New checks the accounts' settings. It contacts nothing and reads no file.
func New(c config.DockerRegistry, log *slog.Logger) (*Accounts, error) {
	log = cmp.Or(log, slog.New(slog.DiscardHandler))
	all := &Accounts{jobs: newJobs()}
	if !c.Enabled {
		return all, nil
	}
	for i, settings := range c.Accounts {
		if settings.Name == "" {
			return nil, fault.New(fault.Invalid, "dockerRegistry.accounts[%d] has no name", i)
		}
		if all.named(settings.Name) != nil {
			return nil, fault.New(fault.Invalid, "two registry accounts are named %s", settings.Name)
		}
		a, err := newAccount(settings, all.jobs, log.With("account", settings.Name))
		if err != nil {
			return nil, fault.New(fault.Invalid, "registry account %s: %w", settings.Name, err)
		}
		all.accounts = append(all.accounts, a)
	}
	return all, nil
}

// Close stops the listings that are under way, and waits for them.
func (as *Accounts) Close() {
	if as == nil {
		return
	}
	as.jobs.stop()
	for _, a := range as.accounts {
		a.client.transport.CloseIdleConnections()
	}
}

// Names returns the accounts' names in the order of the settings.
func (as *Accounts) Names() []string {
	var names []string
	for _, a := range as.all() {
		names = append(names, a.Name)
	}
	return names
}

// Credentials describes every account, in the short or the expanded form.
func (as *Accounts) Credentials(labels config.Credentials, expand bool) []spinnaker.RegistryCredentials {
	list := []spinnaker.RegistryCredentials{}
	for _, a := range as.all() {
		list = append(list, a.describe(labels, expand))
	}
	return list
}

// Describe gives the expanded form of one account, if it exists.
func (as *Accounts) Describe(labels config.Credentials, name string) (spinnaker.RegistryCredentials, bool) {
	a := as.named(name)
	if a == nil {
		return spinnaker.RegistryCredentials{}, false
	}
	return a.describe(labels, true), true
}

func (as *Accounts) all() []*account {
	if as == nil {
		return nil
	}
	return as.accounts
}

func (as *Accounts) named(name string) *account {
	for _, a := range as.all() {
		if a.Name == name {
			return a
		}
	}
	return nil
}

func (a *account) describe(labels config.Credentials, expand bool) spinnaker.RegistryCredentials {
	c := spinnaker.RegistryCredentials{Credentials: spinnaker.Credentials{
		Name: a.Name, Type: provider, CloudProvider: provider,
		Environment: a.Environment, AccountType: a.AccountType,
		RequiredGroupMembership:     append([]string{}, a.RequiredGroupMembership...),
		Permissions:                 a.Permissions,
		PrimaryAccount:              slices.Contains(labels.PrimaryAccountTypes, a.AccountType),
		ChallengeDestructiveActions: slices.Contains(labels.ChallengeDestructiveActionsEnvironments, a.Environment),
	}}
	if !expand {
		return c
	}
	c.Enabled, c.CacheThreads = true, a.CacheThreads
	c.RegistrySettings = &spinnaker.RegistrySettings{
		Address: a.Address, Registry: a.client.registry(),
		Repositories:        append([]string{}, a.Repositories...),
		RepositoriesRegex:   a.RepositoriesRegex,
		Skip:                append([]string{}, a.Skip...),
		HelmOCIRepositories: append([]string{}, a.HelmOCIRepositories...),
		TrackDigests:        a.TrackDigests, InspectDigests: a.InspectDigests,
		SortTagsByDate: a.SortTagsByDate, InsecureRegistry: a.InsecureRegistry,
		CacheIntervalSeconds: a.CacheIntervalSeconds, ClientTimeoutMillis: a.ClientTimeoutMillis,
		PaginateSize: a.PaginateSize,
	}
	return c
}
