// Package deck answers what Deck, Gate and Fiat ask about running infrastructure, in
// the shapes of Java Clouddriver. Names come from the fleet index, and details from the
// watch caches of the namespaces that it points to.
//
// An answer that spans accounts holds each one's last known state and waits only
// briefly for any. Nothing here is fit to act on: Orca's reads are in package orca.
package deck

import (
	"log/slog"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/clouddriver/clouddriver/internal/account"
	"github.com/clouddriver/clouddriver/internal/auth"
	"github.com/clouddriver/clouddriver/internal/manifest"
	"github.com/clouddriver/clouddriver/internal/read/cache"
	"github.com/clouddriver/clouddriver/internal/read/index"
	"github.com/clouddriver/clouddriver/internal/store"
)

// Provider is the only cloud provider that these screens know.
const Provider = "kubernetes"

const (
	// patience is how long a question that spans accounts waits for one that has never been read.
	patience = 3 * time.Second
	// patienceWithOne is the same for a question that names its account.
	patienceWithOne = 10 * time.Second
	// patienceWithFailing is the wait for a cluster that is known to be failing.
	patienceWithFailing = 200 * time.Millisecond
)

// Reader is safe for concurrent use.
type Reader struct {
	Index    *index.Index
	Caches   *cache.Caches
	Accounts *account.Registry
	Store    *store.Store
	// Front50 is nil if there is none.
	Front50 *Front50
	Log     *slog.Logger

	lastList atomic.Pointer[applicationList]
}

// category is the part of Deck that shows a kind.
type category string

const (
	managers       category = "serverGroupManagers"
	serverGroups   category = "serverGroups"
	loadBalancers  category = "loadBalancers"
	securityGroups category = "securityGroups"
	instances      category = "instances"
	configs        category = "configs"
	unclassified   category = "unclassified"
)

var usualKinds = map[category][]manifest.Kind{
	managers:       {manifest.Deployment, manifest.Rollout},
	serverGroups:   {manifest.ReplicaSet, manifest.StatefulSet, manifest.DaemonSet, manifest.Job, manifest.CronJob},
	loadBalancers:  {manifest.Service, manifest.Ingress},
	securityGroups: {manifest.NetworkPolicy},
	instances:      {manifest.Pod},
	configs:        {manifest.ConfigMap, manifest.Secret, "persistentVolumeClaim", "persistentVolume"},
	unclassified:   nil,
}

func categoryOf(acct *account.Account, kind manifest.Kind) category {
	c := category(acct.Traits(kind).SpinnakerKind)
	for known := range usualKinds {
		if known != unclassified && strings.EqualFold(string(known), string(c)) {
			return known
		}
	}
	if kind.Is(manifest.Rollout) {
		return managers
	}
	return unclassified
}

// kindsIn returns the kinds that an account shows in some categories.
func kindsIn(acct *account.Account, categories ...category) (kinds []manifest.Kind) {
	for _, c := range categories {
		kinds = append(kinds, usualKinds[c]...)
	}
	if len(acct.CustomResources) == 0 {
		return kinds
	}
	for _, custom := range acct.CustomResources {
		if kind := manifest.ParseKind(custom.KubernetesKind); !slices.ContainsFunc(kinds, kind.Is) {
			kinds = append(kinds, kind)
		}
	}
	return slices.DeleteFunc(kinds, func(kind manifest.Kind) bool { return !slices.Contains(categories, categoryOf(acct, kind)) })
}

func readable(caller *auth.Caller, accounts []*account.Account) []*account.Account {
	return slices.DeleteFunc(slices.Clone(accounts), func(acct *account.Account) bool { return !caller.CanAccount(acct.Name, auth.Read) })
}

func compareFolded(a, b string) int { return strings.Compare(strings.ToLower(a), strings.ToLower(b)) }

// distinct sorts names and drops repeats. It never returns nil.
func distinct(names []string) []string {
	names = append([]string{}, names...)
	slices.Sort(names)
	return slices.Compact(names)
}
