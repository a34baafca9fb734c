package store

import "context"

// Presence says that an application has been deployed to an account.
type Presence struct {
	Application string `db:"application"`
	Account     string `db:"account"`
}

// Presences returns where tasks and live versions have put an application. An
// empty application means all.
func (s *Store) Presences(ctx context.Context, application string) ([]Presence, error) {
	which := "application = ?"
	if application == "" {
		which = "application <> ?"
	}
	return list[Presence](ctx, s.engine, `SELECT application, account FROM cd_tasks WHERE `+which+
		` UNION SELECT application, account FROM cd_artifacts WHERE deleted_at = 0 AND `+which, application, application)
}

// DeployedNamespaces returns the namespaces in which an account has been given
// a workload or a version.
func (s *Store) DeployedNamespaces(ctx context.Context, account string) ([]string, error) {
	return list[string](ctx, s.engine,
		`SELECT namespace FROM cd_deployments WHERE account = ? UNION SELECT namespace FROM cd_artifacts WHERE account = ?`, account, account)
}
