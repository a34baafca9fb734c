package account

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/clouddriver/clouddriver/internal/fault"
	"github.com/clouddriver/clouddriver/internal/kube"
	"github.com/clouddriver/clouddriver/internal/manifest"
	"github.com/clouddriver/clouddriver/internal/safe"
	"github.com/clouddriver/clouddriver/pkg/apiv1"
)

var (
	errUnusable  = errors.New("unusable credentials")
	errAnonymous = errors.New("the cluster takes it for an anonymous user, or does not let it ask for its rights")
)

// CannotLogIn reports whether err blames an account's credentials, and not its cluster.
func CannotLogIn(err error) bool {
	return kube.Status(err) == http.StatusUnauthorized || errors.Is(err, kube.ErrNoCredentials) ||
		errors.Is(err, errUnusable) || errors.Is(err, errAnonymous)
}

// need is what the service does with one resource.
type need struct {
	kind        manifest.Kind
	subresource string
	verbs       []string
}

var needs = func() (all []need) {
	for _, kind := range []string{
		"configMap", "secret", "service", "pod", "deployment", "replicaSet", "statefulSet", "daemonSet", "job", "cronJob", "ingress", "networkPolicy",
	} {
		all = append(all, need{manifest.ParseKind(kind), "", []string{"get", "list", "watch", "create", "update", "patch", "delete"}})
	}
	for _, kind := range []string{"deployment", "replicaSet", "statefulSet"} {
		all = append(all, need{manifest.ParseKind(kind), "scale", []string{"patch"}})
	}
	return append(all, need{manifest.Pod, "log", []string{"get"}}, need{manifest.ParseKind("event"), "", []string{"list"}})
}()

const (
	// checkPatience is short, since somebody is waiting.
	checkPatience = 2 * time.Second
	// maxChecked bounds the namespaces that a caller may name, since each can cost ninety calls.
	maxChecked = 50
)

// TryLogin logs in, and finds the rights that are missing in some namespaces: by default
// those that the account is limited to, or else its default one. It changes nothing.
func (a *Account) TryLogin(ctx context.Context, namespaces []string) (apiv1.AccountCheck, error) {
	if len(namespaces) > maxChecked {
		return apiv1.AccountCheck{}, fault.New(fault.Invalid, "a check of account %s may name at most %d namespaces", a.Name, maxChecked)
	}
	for _, namespace := range namespaces {
		if err := a.CheckNamespace(namespace); err != nil {
			return apiv1.AccountCheck{}, err
		}
	}
	check := apiv1.AccountCheck{
		Account:    apiv1.Account{Name: a.Name, Labels: a.Labels, State: apiv1.AccountOK},
		Namespaces: append([]string{}, namespaces...), Missing: []apiv1.MissingRights{},
	}
	if err := a.tryLogin(kube.WithPatience(ctx, checkPatience), &check); err != nil {
		check.State, check.LastError = apiv1.AccountUnreachable, err.Error()
		if CannotLogIn(err) {
			check.State = apiv1.AccountUnauthorized
		}
	}
	return check, context.Cause(ctx)
}

func (a *Account) tryLogin(ctx context.Context, check *apiv1.AccountCheck) error {
	client, err := a.Client()
	if err != nil {
		return err
	}
	if err := client.Retry(ctx, func() error { return client.Greet(ctx) }); err != nil {
		return err
	}
	check.ServerVersion, check.LastContact = client.Greeting()
	if check.User, err = client.User(ctx); err != nil {
		return err
	}
	if a.CheckNamespace(client.Namespace()) != nil {
		check.Notes = append(check.Notes, fmt.Sprintf("a deploy that names no namespace will fail, because the account may not use "+
			"its default one, %s; set defaultNamespace (--default-namespace) to one that it may", client.Namespace()))
	}
	if len(check.Namespaces) == 0 {
		check.Namespaces = append(check.Namespaces, a.Namespaces...)
	}
	if len(check.Namespaces) == 0 {
		check.Namespaces = []string{client.Namespace()}
	}
	for _, namespace := range check.Namespaces {
		missing, err := a.missingIn(ctx, client, namespace)
		if kube.Denied(err) {
			return fmt.Errorf("%w: %w", errAnonymous, err)
		}
		if err != nil {
			return fmt.Errorf("ask for its rights in namespace %s: %w", namespace, err)
		}
		check.Missing = append(check.Missing, missing...)
		// Few accounts that are confined to a namespace may read its object, so a refusal says nothing.
		live, err := client.Get(ctx, kube.Target{Resource: kube.Builtin(manifest.Namespace), Name: namespace})
		if err != nil && !kube.Denied(err) {
			return err
		}
		if err == nil && live == nil {
			check.AbsentNamespaces = append(check.AbsentNamespaces, namespace)
		}
	}
	return nil
}

// missingIn asks right by right, since a list of rules leaves out what a cloud's own authorizer grants.
func (a *Account) missingIn(ctx context.Context, client *kube.Client, namespace string) ([]apiv1.MissingRights, error) {
	if all, err := client.May(ctx, kube.Right{Namespace: namespace, Verb: "*", Group: "*", Resource: "*"}); all || err != nil {
		return nil, err
	}
	wanted := slices.DeleteFunc(slices.Clone(needs), func(n need) bool { return a.Omits(n.kind) })
	missing := make([]apiv1.MissingRights, len(wanted))
	err := safe.Each(wanted, kube.Parallelism, func(i int, n need) error {
		r := kube.Builtin(n.kind)
		name := strings.TrimSuffix(r.Resource+"."+r.Group, ".") + strings.TrimSuffix("/"+n.subresource, "/")
		missing[i] = apiv1.MissingRights{Namespace: namespace, Resource: name}
		for _, verb := range n.verbs {
			may, err := client.May(ctx, kube.Right{Namespace: namespace, Verb: verb, Group: r.Group, Resource: r.Resource, Subresource: n.subresource})
			if err != nil {
				return err
			}
			if !may {
				missing[i].Verbs = append(missing[i].Verbs, verb)
			}
		}
		return nil
	})
	return slices.DeleteFunc(missing, func(m apiv1.MissingRights) bool { return len(m.Verbs) == 0 }), err
}
