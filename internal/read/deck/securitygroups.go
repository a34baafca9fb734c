package deck

import (
	"context"
	"strings"

	"github.com/clouddriver/clouddriver/internal/account"
	"github.com/clouddriver/clouddriver/internal/auth"
	"github.com/clouddriver/clouddriver/internal/fault"
	"github.com/clouddriver/clouddriver/internal/manifest"
	"github.com/clouddriver/clouddriver/internal/read/cache"
	"github.com/clouddriver/clouddriver/internal/read/index"
	"github.com/clouddriver/clouddriver/internal/store"
)

// SecurityGroupSummary has "networkPolicy NAME" in both fields.
type SecurityGroupSummary struct {
	ID   string `json:"id"`
	Name string `json:"name"`
}

// SecurityGroupsByNamespace has no key for a namespace with none.
type SecurityGroupsByNamespace map[string][]SecurityGroupSummary

// SecurityGroup is a NetworkPolicy.
type SecurityGroup struct {
	Common
	ID            string               `json:"id"`
	AccountName   string               `json:"accountName"`
	Application   string               `json:"application,omitempty"`
	Type          string               `json:"type"`
	CloudProvider string               `json:"cloudProvider"`
	Summary       SecurityGroupSummary `json:"summary"`
	InboundRules  []Rule               `json:"inboundRules"`
	OutboundRules []Rule               `json:"outboundRules"`
}

// Rule is one port of a policy. With no range, it is every port.
type Rule struct {
	Protocol   string      `json:"protocol"`
	PortRanges []PortRange `json:"portRanges"`
}

// PortRange has numbers or names.
type PortRange struct {
	StartPort     int    `json:"startPort,omitempty"`
	EndPort       int    `json:"endPort,omitempty"`
	StartPortName string `json:"startPortName,omitempty"`
	EndPortName   string `json:"endPortName,omitempty"`
}

func rules(ports []cache.Port) []Rule {
	all := make([]Rule, len(ports))
	for i, port := range ports {
		all[i] = Rule{port.Protocol, []PortRange{}}
		if port.Number != 0 || port.Name != "" {
			all[i].PortRanges = []PortRange{{port.Number, max(port.Number, port.End), port.Name, port.Name}}
		}
	}
	return all
}

// securityGroups returns, by account, those of a bare name or, if it is empty, all that the caller may see.
func (r *Reader) securityGroups(
	ctx context.Context, caller *auth.Caller, coverage index.Coverage, name string,
) (map[string]SecurityGroupsByNamespace, error) {
	all := map[string]SecurityGroupsByNamespace{}
	err := r.eachName(ctx, coverage, only(securityGroups).subjects, "", func(_ *account.Account, row store.IndexRow) {
		if name != "" && row.Name != name || name == "" && !caller.CanSee(row.Account, row.Application) {
			return
		}
		if all[row.Account] == nil {
			all[row.Account] = SecurityGroupsByNamespace{}
		}
		fullName := row.Ref().FullName()
		all[row.Account][row.Namespace] = append(all[row.Account][row.Namespace], SecurityGroupSummary{fullName, fullName})
	})
	if err == nil && len(all) == 0 {
		err = coverage.CheckEmpty()
	}
	return all, err
}

// AllSecurityGroups nests account, provider and namespace.
func (r *Reader) AllSecurityGroups(ctx context.Context, caller *auth.Caller) (map[string]map[string]SecurityGroupsByNamespace, error) {
	coverage, err := r.Index.Cover(ctx, readable(caller, r.Accounts.All()), patience)
	if err != nil {
		return nil, err
	}
	byAccount, err := r.securityGroups(ctx, caller, coverage, "")
	all := map[string]map[string]SecurityGroupsByNamespace{}
	for name, groups := range byAccount {
		all[name] = map[string]SecurityGroupsByNamespace{Provider: groups}
	}
	return all, err
}

// SecurityGroups returns an account's, and none for an unknown account. Unless
// fullName is empty, they are those of that name; its kind is not read.
func (r *Reader) SecurityGroups(ctx context.Context, caller *auth.Caller, account, fullName string) (SecurityGroupsByNamespace, error) {
	_, name, _ := strings.Cut(fullName, " ")
	h, err := r.contentsOf(ctx, account)
	switch {
	case fault.Is(err, fault.NotFound), fullName != "" && name == "":
		return SecurityGroupsByNamespace{}, nil
	case err != nil:
		return nil, err
	}
	byAccount, err := r.securityGroups(ctx, caller, index.Coverage{h.Account}, name)
	if byAccount[account] == nil {
		return SecurityGroupsByNamespace{}, err
	}
	return byAccount[account], err
}

// SecurityGroup returns one. As in Java, the kind in fullName may be any word.
func (r *Reader) SecurityGroup(ctx context.Context, account, namespace, fullName string) (*SecurityGroup, error) {
	s, err := r.readNamespace(ctx, account, namespace, only(securityGroups))
	if err != nil {
		return nil, err
	}
	o, err := s.find(securityGroups, namespace, fullName)
	if _, name, twoWords := strings.Cut(fullName, " "); err != nil && twoWords {
		o, err = s.find(securityGroups, namespace, manifest.Ref{Kind: manifest.NetworkPolicy, Name: name}.FullName())
	}
	if err != nil {
		return nil, err
	}
	return &SecurityGroup{
		Common: s.common(o), ID: o.FullName(), AccountName: account, Application: o.Moniker.App, Type: Provider, CloudProvider: Provider,
		Summary: SecurityGroupSummary{o.FullName(), o.FullName()}, InboundRules: rules(o.Inbound), OutboundRules: rules(o.Outbound),
	}, nil
}
