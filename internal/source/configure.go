package source

import (
	"errors"
	"fmt"
	"slices"

	"github.com/clouddriver/clouddriver/internal/config"
	"github.com/clouddriver/clouddriver/internal/source/gitarchive"
)

// anonymousAccount is what pipelines name when no HTTP account was set up.
const anonymousAccount = "no-auth-http-account"

// builder gathers accounts, and everything that is wrong with them.
type builder struct {
	Options
	accounts []account
	errs     []error
}

// configured returns the accounts that come from the settings.
func configured(o Options) ([]account, error) {
	b := &builder{Options: o}
	c := o.Artifacts

	front50, err := newFront50(o.Front50URL, o.Front50UseProxy)
	b.add(front50, err, front50Account)

	web := c.HTTP.Accounts
	if !slices.ContainsFunc(web, func(a config.FileAccount) bool { return hasLogin(a) || a.Name == anonymousAccount }) {
		web = append(slices.Clone(web), config.FileAccount{Name: anonymousAccount})
	}
	for _, provider := range []struct {
		enabled  bool
		accounts []config.FileAccount
		host     fileHost
	}{
		{c.HTTP.Enabled, web, webServer},
		{c.GitHub.Enabled, c.GitHub.Accounts, gitHub},
		{c.GitLab.Enabled, c.GitLab.Accounts, gitLab},
		{c.Bitbucket.Enabled, c.Bitbucket.Accounts, bitbucket},
	} {
		for _, settings := range when(provider.enabled, provider.accounts) {
			a, err := newFileAccount(provider.host, settings)
			b.add(a, err, settings.Name)
			if hasLogin(settings) && len(settings.URLRestrictions.AllowedDomains) == 0 {
				b.warnOpen(settings.Name, provider.host.artifactType, "urlRestrictions.allowedDomains")
			}
		}
	}

	memory := gitarchive.NewBudget(gitMemory)
	for _, settings := range when(c.GitRepo.Enabled, c.GitRepo.Accounts) {
		a, err := newGitAccount(settings, c.GitRepo.ValidGitURLRegex, memory, o.MaxBytes)
		b.add(a, err, settings.Name)
		if hasGitPassword(settings) && len(settings.AllowedHosts) == 0 {
			b.warnOpen(settings.Name, typeGit, "allowedHosts")
		}
	}

	parsing := make(chan struct{}, 1)
	for _, settings := range when(c.Helm.Enabled, c.Helm.Accounts) {
		a, err := newHelmAccount(settings, parsing)
		b.add(a, err, settings.Name)
	}
	for _, name := range o.Registries.Names() {
		b.add(newOCIAccount(name, o.Registries), nil, name)
	}
	for _, settings := range when(c.S3.Enabled, c.S3.Accounts) {
		a, err := newS3Account(settings)
		b.add(a, err, settings.Name)
	}
	for _, settings := range when(c.GCS.Enabled, c.GCS.Accounts) {
		a, err := newGCSAccount(settings)
		b.add(a, err, settings.Name)
	}
	for _, settings := range when(o.Jenkins.Enabled, o.Jenkins.Masters) {
		a, err := newJenkinsAccount(settings)
		b.add(a, err, settings.Name)
	}
	return b.accounts, errors.Join(b.errs...)
}

func when[A any](enabled bool, accounts []A) []A {
	if !enabled {
		return nil
	}
	return accounts
}

func (b *builder) add(a account, err error, name string) {
	if err != nil {
		b.errs = append(b.errs, fmt.Errorf("artifact account %s: %w", name, err))
		return
	}
	b.accounts = append(b.accounts, a)
}

func (b *builder) warnOpen(name, artifactType, setting string) {
	b.Log.Warn("any pipeline can send this artifact account's credentials to a host of its choice",
		"account", name, "type", artifactType, "limitWith", setting)
}
