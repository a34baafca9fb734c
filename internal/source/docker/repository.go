package docker

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"sync/atomic"

	"github.com/clouddriver/clouddriver/internal/fault"
	"github.com/clouddriver/clouddriver/internal/safe"
)

// tagsAtOnce bounds the manifest requests in flight for one repository.
const tagsAtOnce = 4

// tag is a name and, if the account asks for more, what stands behind it.
type tag struct {
	name string
	// manifest is a digest, or empty if the account has no use for it.
	manifest string
	*details
}

// repository reads one repository's tags.
type repository struct {
	account *account
	name    string
	tags    *memo[[]tag]
	// known holds details by manifest digest. They never change, and Docker Hub
	// counts each reading of a manifest as a pull.
	known atomic.Pointer[map[string]*details]
}

func newRepository(a *account, name string) *repository {
	r := &repository{account: a, name: name}
	r.tags = newMemo(a.policy, r.read)
	r.known.Store(&map[string]*details{})
	return r
}

// read lists the tags afresh, in the order that Deck shows them.
func (r *repository) read(ctx context.Context) ([]tag, error) {
	a := r.account
	names, err := a.client.tags(ctx, r.name)
	if err != nil {
		return nil, fmt.Errorf("list the tags of %s: %w", r.name, err)
	}
	tags := make([]tag, len(names))
	for i, name := range names {
		tags[i].name = name
	}
	if a.TrackDigests || a.InspectDigests || a.SortTagsByDate {
		if tags, err = r.examine(ctx, tags); err != nil {
			return nil, err
		}
	}
	if a.SortTagsByDate {
		slices.SortStableFunc(tags, func(x, y tag) int { return y.created.Compare(x.created) })
	}
	return tags, nil
}

func (r *repository) examine(ctx context.Context, tags []tag) ([]tag, error) {
	group, ctx := safe.WithContext(ctx)
	group.SetLimit(tagsAtOnce)
	for i := range tags {
		group.Go(func() error {
			if err := r.examineOne(ctx, &tags[i]); err != nil {
				return fmt.Errorf("read %s:%s: %w", r.name, tags[i].name, err)
			}
			return nil
		})
	}
	err := group.Wait()

	// A failed pass adds to what is known, so that a rate-limited account gets
	// further each time. A whole pass forgets what is no longer tagged.
	known := map[string]*details{}
	if err != nil {
		maps.Copy(known, *r.known.Load())
	}
	for _, t := range tags {
		if t.details != nil {
			known[t.manifest] = t.details
		}
	}
	r.known.Store(&known)
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(tags, func(t tag) bool { return t.manifest == "" }), nil
}

// examineOne leaves t alone if the tag was deleted after it was listed.
func (r *repository) examineOne(ctx context.Context, t *tag) error {
	a := r.account
	digest, err := a.client.digest(ctx, r.name, t.name)
	if fault.Is(err, fault.NotFound) {
		return nil
	}
	if err != nil {
		return err
	}
	t.manifest = digest
	if !a.InspectDigests && !a.SortTagsByDate {
		return nil
	}
	t.details = (*r.known.Load())[digest]
	if t.details == nil {
		t.details, err = a.client.inspect(ctx, r.name, digest)
	}
	return err
}

// digest is what Igor compares between polls. With inspectDigests Java reports
// the digest of the image's configuration, and any other value would start
// every pipeline once after a move.
func (a *account) digest(t tag) string {
	switch {
	case a.InspectDigests:
		return cmp.Or(t.configDigest, t.manifest)
	case a.TrackDigests:
		return t.manifest
	}
	return ""
}
