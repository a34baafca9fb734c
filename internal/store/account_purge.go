package store

import "context"

// UnfinishedTasks counts an account's tasks that are queued or running.
func (s *Store) UnfinishedTasks(ctx context.Context, account string) (n int, err error) {
	err = s.get(ctx, &n, `SELECT COUNT(*) FROM cd_tasks WHERE finished_at = 0 AND account = ?`, account)
	return n, err
}

// Purged counts the rows that PurgeAccount has deleted.
type Purged struct{ Tasks, Revisions, Artifacts int64 }

// PurgeAccount deletes an account's finished tasks, revisions, versions and deployments. Manifests
// go too, unless another revision has them or they were used so lately that one may be about to.
func (s *Store) PurgeAccount(ctx context.Context, account string) (purged Purged, err error) {
	purged.Tasks, err = s.deleteEach(ctx, `SELECT id FROM cd_tasks WHERE finished_at > 0 AND account = ?`, account,
		`DELETE FROM cd_task_steps WHERE task_id IN (?)`, `DELETE FROM cd_tasks WHERE id IN (?)`)
	if err != nil {
		return purged, err
	}
	purged.Revisions, err = s.deleteEach(ctx, `SELECT id FROM cd_revisions WHERE account = ?`, account,
		`DELETE FROM cd_revision_terms WHERE revision IN (?)`, `DELETE FROM cd_revisions WHERE id IN (?)`)
	if err != nil {
		return purged, err
	}
	if _, err = s.exec(ctx, `DELETE FROM cd_deployments WHERE account = ?`, account); err != nil {
		return purged, err
	}
	if purged.Artifacts, err = s.exec(ctx, `DELETE FROM cd_artifacts WHERE account = ?`, account); err != nil {
		return purged, err
	}
	return purged, s.purgeManifests(ctx, s.Now())
}
