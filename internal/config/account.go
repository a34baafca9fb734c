package config

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"
)

// DecodeAccount reads one account from JSON with the relaxed spelling of the
// files. The JSON comes from a caller, so placeholders and secret references
// stay as text. The notices name the keys that have no effect.
func DecodeAccount(data []byte) (account Account, notices []string, err error) {
	trees, err := parseYAML("account", data)
	if err != nil {
		return Account{}, nil, err
	}
	var b binder
	b.bind(key{nodes: trees}, reflect.ValueOf(&account).Elem())
	if err := errors.Join(b.errs...); err != nil {
		return Account{}, nil, err
	}
	account.normalize()
	return account, b.notices, errors.Join(account.problems()...)
}

// normalize puts roles in the form that Fiat compares.
func (a *Account) normalize() {
	a.Permissions = normalPermissions(a.Permissions)
	a.RequiredGroupMembership = addRoles(nil, a.RequiredGroupMembership)
	if len(a.Permissions) > 0 {
		a.RequiredGroupMembership = nil
	}
}

func normalPermissions(given map[string][]string) map[string][]string {
	normal := map[string][]string{}
	for _, name := range slices.Sorted(maps.Keys(given)) {
		// Spring matches these names in any case, and Fiat expects capitals.
		authorization := strings.ToUpper(name)
		if roles := addRoles(normal[authorization], given[name]); len(roles) > 0 {
			normal[authorization] = roles
		}
	}
	if len(normal) == 0 {
		return nil
	}
	return normal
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
	for _, authorization := range slices.Sorted(maps.Keys(a.Permissions)) {
		p.oneOf("permissions", authorization, "READ", "WRITE", "EXECUTE", "CREATE")
	}
	for _, kind := range a.RefuseImageTags {
		p.oneOf("refuseImageTags", kind, "hash", "floating")
	}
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
