package config

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
)

// DecodeAccount reads one account from JSON with the relaxed spelling of the
// files. The JSON comes from a caller, so placeholders and secret references
// stay as text. The notices name the keys that have no effect.
func DecodeAccount(data []byte) (account Account, notices []string, err error) {
	tree, err := parseJSON("", data)
	if err != nil {
		return Account{}, nil, err
	}
	var b binder
	root := key{nodes: []*node{tree}}
	b.bind(root, reflect.ValueOf(&account).Elem())
	account.normalize()
	if err := cmp.Or(errors.Join(b.errs...), errors.Join(account.problems()...)); err != nil {
		return Account{}, nil, err
	}
	b.reportUnread(root)
	return account, b.notices, nil
}

// warnOfPaddedNames is for a space that is hard to see, as at the end of a property's
// line. The name is kept as Spinnaker keeps it.
func (l *loader) warnOfPaddedNames() {
	for i, account := range l.config.Kubernetes.Accounts {
		if account.Name != strings.TrimSpace(account.Name) {
			name := l.source(fmt.Sprintf("kubernetes.accounts[%d].name", i))
			l.config.Warnings = append(l.config.Warnings, name.String()+": has space around it, which callers must then send too")
		}
	}
}

func (a *Account) normalize() {
	a.Permissions, a.RequiredGroupMembership = NormalRoles(a.Permissions, a.RequiredGroupMembership)
	for i := range a.RefuseImageTags {
		respell(&a.RefuseImageTags[i], tagKinds...)
	}
	respell((*string)(&a.Deploy.Versioning), versionings...)
}

// NormalRoles puts roles in the form that Fiat compares. The older list of
// groups counts only when the permissions name no role. Empty lists are dropped,
// because Gate abandons its refresh at a null one.
func NormalRoles(permissions map[string][]string, groups []string) (map[string][]string, []string) {
	normal := map[string][]string{}
	for _, name := range slices.Sorted(maps.Keys(permissions)) {
		// Spring matches these names in any case, and Fiat expects capitals.
		authorization := strings.ToUpper(name)
		if roles := addRoles(normal[authorization], permissions[name]); len(roles) > 0 {
			normal[authorization] = roles
		}
	}
	if len(normal) == 0 {
		return nil, addRoles(nil, groups)
	}
	return normal, nil
}

func addRoles(roles, more []string) []string {
	seen := map[string]bool{"": true}
	for _, role := range roles {
		seen[role] = true
	}
	for _, role := range more {
		if role = strings.ToLower(strings.TrimSpace(role)); !seen[role] {
			seen[role] = true
			roles = append(roles, role)
		}
	}
	return roles
}

func (a *Account) problems() []error {
	var p problems
	p.require(strings.TrimSpace(a.Name) != "", "name", "is missing")
	p.require(len(a.Namespaces) == 0 || len(a.OmitNamespaces) == 0, "namespaces", "cannot be set along with omitNamespaces")
	p.require(len(a.Kinds) == 0 || len(a.OmitKinds) == 0, "kinds", "cannot be set along with omitKinds")
	p.require(a.KubectlRequestTimeoutSeconds >= 0, "kubectlRequestTimeoutSeconds", "cannot be negative")
	p.require(a.DefaultNamespace == "" || len(validation.IsDNS1123Label(a.DefaultNamespace)) == 0,
		"defaultNamespace", "is not the name of a namespace")
	p.permissions("permissions", a.Permissions)
	for _, kind := range a.RefuseImageTags {
		p.oneOf("refuseImageTags", kind, tagKinds...)
	}
	p.labels(a.Labels)
	if a.Deploy.Versioning != "" {
		p.oneOf("deploy.versioning", string(a.Deploy.Versioning), versionings...)
	}
	p.require(len(a.Deploy.Release) <= 255, "deploy.release", "is longer than 255 bytes")
	p.require(len(a.Deploy.ApplySet) <= 255, "deploy.applySet", "is longer than 255 bytes")
	for i, custom := range a.CustomResources {
		p.require(custom.KubernetesKind != "", fmt.Sprintf("customResources[%d].kubernetesKind", i), "is missing")
	}
	raw := a.RawResourcesEndpointConfig
	p.require(len(raw.KindExpressions) == 0 || len(raw.OmitKindExpressions) == 0,
		"rawResourcesEndpointConfig.kindExpressions", "cannot be set along with omitKindExpressions")
	for _, expression := range slices.Concat(raw.KindExpressions, raw.OmitKindExpressions) {
		_, err := regexp.Compile(expression)
		p.require(err == nil, "rawResourcesEndpointConfig", fmt.Sprint(err))
	}
	return p
}
