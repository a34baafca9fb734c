// Package usage finds what still needs a ConfigMap or Secret, by reading the
// cluster as it is now. It errs towards "in use". It cannot see a name that a
// program works out for itself, or keeps outside the cluster.
package usage

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/clouddriver/clouddriver/internal/account"
	"github.com/clouddriver/clouddriver/internal/kube"
	"github.com/clouddriver/clouddriver/internal/manifest"
	"github.com/clouddriver/clouddriver/internal/manifest/refs"
	"github.com/clouddriver/clouddriver/internal/store"
)

// Scanner finds users.
type Scanner struct {
	Table *refs.Table
	Store *store.Store
}

// Users maps config to the objects that need it, sorted.
type Users map[manifest.Ref][]manifest.Ref

// Describe names a few of config's users: "deployment web and pod web-x2k".
func (u Users) Describe(config manifest.Ref) string {
	const shown = 4
	var names []string
	for _, user := range u[config][:min(len(u[config]), shown)] {
		if user.Namespace == config.Namespace {
			user.Namespace = ""
		}
		names = append(names, user.String())
	}
	if more := len(u[config]) - shown; more > 0 {
		names = append(names, fmt.Sprintf("%d more", more))
	}
	if last := len(names) - 1; last > 0 {
		return strings.Join(names[:last], ", ") + " and " + names[last]
	}
	return strings.Join(names, "")
}

// Scan returns every user of config in one namespace. An error means that some
// may be missing from the answer, which holds those that were found.
func (s *Scanner) Scan(ctx context.Context, acct *account.Account, namespace string, config []manifest.Ref) (Users, error) {
	return s.scan(ctx, acct, namespace, config, false)
}

// ScanUntilUsed is Scan for a caller that needs only to know what is unused. It skips
// the search of every other kind when the likely ones use all of config.
func (s *Scanner) ScanUntilUsed(ctx context.Context, acct *account.Account, namespace string, config []manifest.Ref) (Users, error) {
	return s.scan(ctx, acct, namespace, config, true)
}

// Workloads is Scan for the long-running workloads alone, without what they own.
func (s *Scanner) Workloads(ctx context.Context, acct *account.Account, namespace string, config []manifest.Ref) (Users, error) {
	client, err := acct.Client()
	if err != nil {
		return nil, err
	}
	ctx = withShortRetries(ctx)
	sources, err := s.workloadSources(ctx, acct.Name, client, namespace)
	if err != nil {
		return nil, err
	}
	found := s.newSearch(namespace, config)
	err = found.read(ctx, client, sources, func(obj *manifest.Object) bool { return metav1.GetControllerOf(obj) == nil })
	return found.sorted(), err
}

// withShortRetries shortens retries. Keeping is always safe, so a failing look-up is not worth a long wait.
func withShortRetries(ctx context.Context) context.Context {
	return kube.WithPatience(kube.WithWarnings(ctx, func(string) {}), 3*time.Second)
}

func (s *Scanner) scan(ctx context.Context, acct *account.Account, namespace string, config []manifest.Ref, untilUsed bool) (Users, error) {
	client, err := acct.Client()
	if err != nil {
		return nil, err
	}
	ctx = withShortRetries(ctx)
	planned, err := s.rounds(ctx, acct.Name, client, namespace)
	if err != nil {
		return nil, err
	}
	found := s.newSearch(namespace, config)
	for round, sources := range planned {
		if round == lastResort && untilUsed && (err != nil || len(found.users) == len(config)) {
			break
		}
		failed := found.read(ctx, client, sources, func(*manifest.Object) bool { return true })
		err = cmp.Or(err, failed)
	}
	return found.sorted(), err
}

// Finished reports whether obj is a pod or Job that will start no container again.
func Finished(obj *manifest.Object) bool {
	switch manifest.RefOf(obj).Kind {
	case manifest.Pod:
		phase := manifest.String(obj.Object, "status", "phase")
		return phase == "Succeeded" || phase == "Failed"
	case manifest.Job:
		return manifest.TrueCondition(obj, "Complete") != nil || manifest.TrueCondition(obj, "Failed") != nil
	}
	return false
}
