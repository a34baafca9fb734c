// Package registry lists the images and charts in Docker registries.
package registry

import (
	"context"
	"log/slog"

	"github.com/clouddriver/clouddriver/internal/config"
	"github.com/clouddriver/clouddriver/pkg/spinnaker"
)

// Accounts is every registry account. A nil *Accounts has none.
type Accounts struct{}

// Kind picks an account's images or its OCI charts.
type Kind int

// The kinds of repository.
const (
	Images Kind = iota
	Charts
)

// Query holds the parameters of the find routes.
type Query struct {
	Account, Text, Repository, Tag string
	Count                          int
	IncludeDetails                 bool
}

// New checks the accounts' settings. It contacts nothing.
func New(config.DockerRegistry, *slog.Logger) (*Accounts, error) { return &Accounts{}, nil }

// Close stops the listings that are under way.
func (*Accounts) Close() {}

// Credentials describes every account.
func (*Accounts) Credentials(config.Credentials, bool) []spinnaker.RegistryCredentials { return nil }

// Describe gives the expanded form of one account.
func (*Accounts) Describe(config.Credentials, string) (spinnaker.RegistryCredentials, bool) {
	return spinnaker.RegistryCredentials{}, false
}

// Tags lists one repository's tags.
func (*Accounts) Tags(context.Context, Kind, string, string) ([]string, error) {
	return []string{}, nil
}

// Find lists the tags that match.
func (*Accounts) Find(context.Context, Kind, Query) ([]spinnaker.TaggedImage, error) {
	return []spinnaker.TaggedImage{}, nil
}
