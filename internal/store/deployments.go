package store

import (
	"cmp"
	"context"
	"slices"

	"github.com/jmoiron/sqlx"

	"github.com/clouddriver/clouddriver/internal/manifest"
)

// Deployment records the last deploy of an object that names config or images.
// It outlives the task. Name has no version or generated suffix, so that a
// workload has one row however often it is deployed.
type Deployment struct {
	Account    string        `db:"account"`
	Namespace  string        `db:"namespace"`
	Kind       manifest.Kind `db:"kind"`
	Name       string        `db:"name"`
	TaskID     string        `db:"task_id"`
	User       string        `db:"user_name"`
	DeployedAt int64         `db:"deployed_at"`
	// Bindings is a JSON array of apiv1.Binding. Lists omit it.
	Bindings []byte `db:"bindings"`
}

func (s *Store) saveDeployments(ctx context.Context, tx *sqlx.Tx, deployments []Deployment) error {
	deployments = slices.Clone(deployments)
	slices.SortFunc(deployments, func(a, b Deployment) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Name, b.Name))
	})
	rows := make([][]any, len(deployments))
	for i, d := range deployments {
		rows[i] = []any{d.Account, d.Namespace, string(d.Kind), d.Name, d.TaskID, d.User, d.DeployedAt, d.Bindings}
	}
	return s.upsert(ctx, tx, "cd_deployments (account, namespace, kind, name, task_id, user_name, deployed_at, bindings)",
		"task_id = new.task_id, user_name = new.user_name, deployed_at = new.deployed_at, bindings = new.bindings", rows)
}

// DeploymentKey names a workload, with no version.
type DeploymentKey struct {
	Account string
	manifest.Ref
}

// Deployments returns who last deployed each of some workloads.
func (s *Store) Deployments(ctx context.Context, keys []DeploymentKey) (map[DeploymentKey]Deployment, error) {
	// A page is many accounts of a few workloads, or the reverse.
	byWorkload, byPlace := map[DeploymentKey][]string{}, map[DeploymentKey][]string{}
	for _, key := range keys {
		workload, place := DeploymentKey{Ref: key.Ref}, DeploymentKey{key.Account, key.Named("")}
		byWorkload[workload] = append(byWorkload[workload], key.Account)
		byPlace[place] = append(byPlace[place], key.Name)
	}
	groups, fixed, varying := byWorkload, "name", "account"
	if len(byPlace) < len(byWorkload) {
		groups, fixed, varying = byPlace, "account", "name"
	}
	found := make(map[DeploymentKey]Deployment, len(keys))
	for key, values := range groups {
		rows, err := listIn[Deployment](ctx, s.engine, values,
			`SELECT account, namespace, kind, name, task_id, user_name, deployed_at FROM cd_deployments
			WHERE namespace = ? AND kind = ? AND `+fixed+` = ? AND `+varying+` IN (?)`,
			key.Namespace, string(key.Kind), cmp.Or(key.Account, key.Name))
		if err != nil {
			return nil, err
		}
		for _, d := range rows {
			found[DeploymentKey{d.Account, manifest.Ref{Kind: d.Kind, Namespace: d.Namespace, Name: d.Name}}] = d
		}
	}
	return found, nil
}

// DeployedKinds returns the kinds that have ever named config or an image when
// they were deployed to an account. An empty namespace means all.
func (s *Store) DeployedKinds(ctx context.Context, account, namespace string) ([]manifest.Kind, error) {
	var where conditions
	where.add("account = ?", account)
	where.equal("namespace", namespace)
	return list[manifest.Kind](ctx, s.engine, `SELECT DISTINCT kind FROM cd_deployments`+where.String(), where.args...)
}

// KindPlace is a kind in one namespace, which is empty for a cluster-scoped one.
type KindPlace struct {
	Kind      manifest.Kind `db:"kind"`
	Namespace string        `db:"namespace"`
}

// KindPlaces returns the kinds that have ever named config or an image when they
// were deployed to an account, and where.
func (s *Store) KindPlaces(ctx context.Context, account string) ([]KindPlace, error) {
	return list[KindPlace](ctx, s.engine,
		`SELECT DISTINCT namespace, kind FROM cd_deployments WHERE account = ? ORDER BY namespace, kind`, account)
}

// Presence says that an application has been deployed to an account.
type Presence struct {
	Application string `db:"application"`
	Account     string `db:"account"`
}

// Presences returns the applications that revisions and live versions have put into some accounts.
func (s *Store) Presences(ctx context.Context, accounts []string) ([]Presence, error) {
	deployed, err := listIn[Presence](ctx, s.engine, accounts,
		`SELECT DISTINCT account, application FROM cd_revisions `+s.byIndex("cd_revisions_history")+` WHERE account IN (?)`)
	if err != nil {
		return nil, err
	}
	versioned, err := listIn[Presence](ctx, s.engine, accounts,
		`SELECT DISTINCT account, application FROM cd_artifacts WHERE deleted_at = 0 AND account IN (?)`)
	return slices.DeleteFunc(append(deployed, versioned...), func(p Presence) bool { return p.Application == "" }), err
}

// DeployedNamespaces returns the namespaces in which an account has been given
// a workload or a version.
func (s *Store) DeployedNamespaces(ctx context.Context, account string) ([]string, error) {
	return list[string](ctx, s.engine,
		`SELECT namespace FROM cd_deployments WHERE account = ? UNION SELECT namespace FROM cd_artifacts WHERE account = ?`,
		account, account)
}
