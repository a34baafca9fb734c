package account

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/clouddriver/clouddriver/internal/fault"
	"github.com/clouddriver/clouddriver/internal/manifest"
	"github.com/clouddriver/clouddriver/internal/store"
)

// importUser is the user that the history shows for an import.
const importUser = "clouddriver import"

// Outcome is what an import did with one account, or would do.
type Outcome string

// The outcomes.
const (
	Added     Outcome = "added"
	Updated   Outcome = "updated"
	Unchanged Outcome = "unchanged"
	// Kept accounts have been changed or deleted here, which an import does not undo.
	Kept Outcome = "kept"
	// Skipped accounts are not Kubernetes accounts.
	Skipped Outcome = "skipped"
	Refused Outcome = "refused"
)

// Imported is the fate of one of another Clouddriver's accounts.
type Imported struct {
	Name    string
	Outcome Outcome
	Reason  string
}

// Import stores another Clouddriver's accounts, or with dryRun only says what it
// would do. They came through its API, so the rules for ours apply.
func (r *Registry) Import(ctx context.Context, from store.Foreign, dryRun bool) (all []Imported, err error) {
	// A dry run stores nothing, so it has to remember the names that it has met.
	met := map[string]string{}
	add := func(name string, def Definition, problem error) error {
		result := Imported{Name: name}
		if earlier, taken := met[fold(name)]; taken && problem == nil {
			problem = fault.New(fault.Conflict, "the database also has an account named %s", earlier)
		}
		if def.Imported = true; problem == nil {
			met[fold(name)] = name
			result.Outcome, problem = r.importOne(ctx, def, dryRun)
		}
		switch {
		case fault.Is(problem, fault.Invalid), fault.Is(problem, fault.Conflict):
			result.Outcome, result.Reason = Refused, problem.Error()
		case problem != nil:
			return problem
		case result.Outcome == Kept:
			result.Reason = "it has been changed or deleted here"
		}
		all = append(all, result)
		return nil
	}
	for _, row := range from.Accounts {
		if row.Type != Type {
			all = append(all, Imported{row.Name, Skipped, "its type is " + row.Type})
			continue
		}
		def, problem := fromJava(row)
		if err := add(row.Name, def, problem); err != nil {
			return all, err
		}
	}
	for _, row := range from.Providers {
		def, problem := fromGo(row)
		if err := add(row.Name, def, problem); err != nil {
			return all, err
		}
	}
	return all, nil
}

func fromJava(row store.ForeignAccount) (Definition, error) {
	var body map[string]json.RawMessage
	if json.Unmarshal(row.Body, &body) != nil || body == nil {
		return Definition{}, fault.New(fault.Invalid, "its body is not a JSON object")
	}
	// Older releases spelled the type "@type" in the body.
	body["type"], body["name"] = manifest.Encode(row.Type), manifest.Encode(row.Name)
	def, _, err := Decode(manifest.Encode(body))
	return def, err
}

func fromGo(row store.ForeignProvider) (Definition, error) {
	p := Provider{Name: row.Name, Host: row.Host, CAData: row.CAData, TokenProvider: row.TokenProvider, Namespaces: row.Namespaces}
	if strings.TrimSpace(row.Namespace) != "" && !slices.Contains(p.Namespaces, row.Namespace) {
		p.Namespaces = append(p.Namespaces, row.Namespace)
	}
	p.Permissions.Read, p.Permissions.Write = row.Read, row.Write
	return p.Definition()
}

func (r *Registry) importOne(ctx context.Context, def Definition, dryRun bool) (Outcome, error) {
	name := def.Account.Name
	for {
		seen, err := r.look(ctx, name)
		if err != nil {
			return "", err
		}
		outcome := Updated
		switch {
		case same(seen.def, &def):
			return Unchanged, nil
		case seen.version > 0 && (seen.def == nil || !seen.def.Imported):
			return Kept, nil
		case seen.version == 0 && seen.exists && def.Provider != nil:
			return "", fault.New(fault.Conflict, "an account in the configuration has its name")
		case seen.version == 0:
			outcome = Added
		}
		if err := r.check(def, seen); err != nil || dryRun {
			return outcome, err
		}
		if err := r.append(ctx, seen, change{name: name, user: importUser, def: &def}); !errors.Is(err, store.ErrAccountsChanged) {
			return outcome, err
		}
	}
}
