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

// Deployments returns who last deployed each of an account's workloads. An
// empty namespace means all.
func (s *Store) Deployments(ctx context.Context, account, namespace string) ([]Deployment, error) {
	var where conditions
	where.add("account = ?", account)
	where.equal("namespace", namespace)
	return list[Deployment](ctx, s.engine,
		`SELECT account, namespace, kind, name, task_id, user_name, deployed_at FROM cd_deployments`+where.String(), where.args...)
}

// DeployedKinds returns the kinds that have ever named config or an image when
// they were deployed to an account. An empty namespace means all.
func (s *Store) DeployedKinds(ctx context.Context, account, namespace string) ([]manifest.Kind, error) {
	var where conditions
	where.add("account = ?", account)
	where.equal("namespace", namespace)
	return list[manifest.Kind](ctx, s.engine, `SELECT DISTINCT kind FROM cd_deployments`+where.String(), where.args...)
}
