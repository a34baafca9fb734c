package docker

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/clouddriver/clouddriver/internal/safe"
	"github.com/clouddriver/clouddriver/pkg/spinnaker"
)

// Kind picks an account's images or its OCI charts.
type Kind int

// The kinds of repository.
const (
	Images Kind = iota
	Charts
)

// Query holds the parameters of the find routes. Its zero value matches all.
type Query struct {
	Account string
	// Text is the parameter q: a part of "registry/repository:tag".
	Text       string
	Repository string
	// Tag counts only along with Repository.
	Tag string
	// Count, if positive, is the most entries wanted.
	Count int
	// IncludeDetails adds the labels, for an account that inspects digests.
	IncludeDetails bool
}

// Repositories lists an account's repositories, and none for an unknown account.
func (as *Accounts) Repositories(ctx context.Context, kind Kind, account string) ([]string, error) {
	a := as.named(account)
	if a == nil {
		return []string{}, nil
	}
	names, err := a.names(ctx, kind, a.catalog.get)
	if err != nil {
		return nil, a.explain(err)
	}
	return append([]string{}, names...), nil
}

// Tags lists one repository's tags in lexical order, or newest first if the
// account says so. An unknown account or repository has none.
func (as *Accounts) Tags(ctx context.Context, kind Kind, account, repository string) ([]string, error) {
	names := []string{}
	a := as.named(account)
	if a == nil {
		return names, nil
	}
	tags, err := a.tagsOf(ctx, kind, repository)
	if err != nil {
		return nil, a.explain(err)
	}
	for _, t := range tags {
		names = append(names, t.name)
	}
	return names, nil
}

// Find returns one entry for each tag that matches. It fails rather than leave
// out a repository or an account that could not be read.
func (as *Accounts) Find(ctx context.Context, kind Kind, q Query) ([]spinnaker.TaggedImage, error) {
	accounts := as.all()
	listings := make([][]listed, len(accounts))
	var group safe.Group
	for i, a := range accounts {
		if q.Account == "" || q.Account == a.Name {
			group.Go(func() (err error) {
				listings[i], err = a.listing(ctx, kind, q.Repository)
				return a.explain(err)
			})
		}
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}

	found := []spinnaker.TaggedImage{}
	for i, a := range accounts {
		for _, l := range listings[i] {
			for _, t := range l.tags {
				otherTag := q.Repository != "" && q.Tag != "" && q.Tag != t.name
				if otherTag || !strings.Contains(a.reference(l.repository, t), q.Text) {
					continue
				}
				found = append(found, a.entry(kind, l.repository, t, q.IncludeDetails))
				if len(found) == q.Count {
					return found, nil
				}
			}
		}
	}
	return found, nil
}

// listing reads the one repository named, so that its answer does not wait for
// the others, or all of them if none is named.
func (a *account) listing(ctx context.Context, kind Kind, repository string) ([]listed, error) {
	if repository == "" {
		return a.listings[kind].get(ctx)
	}
	tags, err := a.tagsOf(ctx, kind, repository)
	return []listed{{repository, tags}}, err
}

func (a *account) tagsOf(ctx context.Context, kind Kind, repository string) ([]tag, error) {
	names, err := a.names(ctx, kind, a.catalog.get)
	if err != nil || !slices.Contains(names, repository) {
		return nil, err
	}
	return a.repository(repository).tags.get(ctx)
}

func (a *account) reference(repository string, t tag) string {
	return a.client.registry() + "/" + repository + ":" + t.name
}

func (a *account) entry(kind Kind, repository string, t tag, withDetails bool) spinnaker.TaggedImage {
	labels := map[string]string{}
	if withDetails && a.InspectDigests {
		maps.Copy(labels, t.labels)
	}
	artifactType := "docker"
	if kind == Charts {
		artifactType = "helm/image"
	}
	return spinnaker.TaggedImage{
		Account: a.Name, Registry: a.client.registry(), Repository: repository, Tag: t.name, Digest: a.digest(t),
		Artifact: spinnaker.Artifact{
			Type: artifactType, Name: repository, Version: t.name, Reference: a.reference(repository, t),
			Metadata: map[string]any{"registry": a.client.registry(), "labels": labels},
		},
		CommitID: labels["commitId"], BuildNumber: labels["buildNumber"], Branch: labels["branch"],
	}
}

func (a *account) explain(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("registry account %s: %w", a.Name, err)
}
