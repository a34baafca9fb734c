package store

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/jmoiron/sqlx"

	"github.com/clouddriver/clouddriver/pkg/apiv1"
)

const scopeSeparator, longestScope = "\n", 1000

// ScopeOf joins as many of a task's applications as Task.Scope holds.
func ScopeOf(applications []string) (scope string) {
	for _, name := range applications {
		longer := strings.TrimPrefix(scope+scopeSeparator+name, scopeSeparator)
		if name != "" && len(longer) <= longestScope {
			scope = longer
		}
	}
	return scope
}

// TaskFilter selects tasks. An empty field matches all.
type TaskFilter struct {
	Account, RequestID, User string
	// Application is any of those in a task's scope, in any case.
	Application string
	// Only, if set, must take one of those too.
	Only    func(application string) bool
	State   apiv1.TaskState
	Outcome apiv1.RevisionOutcome
	// Term is one that finds a revision of the task.
	Term         string
	Since, Until time.Time
	// Visibility goes by a task's scope, so its report may hide it still.
	Visibility *Visibility
	// Before is the id of the last task of the previous page.
	Before string
	Limit  int
}

func (f TaskFilter) conditions() (where conditions) {
	where.equal("account", f.Account)
	where.equal("state", string(f.State))
	where.equal("outcome", string(f.Outcome))
	where.equal("request_id", f.RequestID)
	where.equal("user_name", f.User)
	if f.Term != "" {
		where.add("id IN (SELECT SUBSTR(revision, 1, 36) FROM cd_revision_terms WHERE term = ?)", hashTerm(f.Term))
	}
	where.between("id", "", f.Before, f.Since, f.Until)
	return where
}

func (f TaskFilter) selects(scope string) bool {
	return slices.ContainsFunc(strings.Split(scope, scopeSeparator), func(name string) bool {
		return (f.Application == "" || strings.EqualFold(name, f.Application)) && (f.Only == nil || f.Only(name))
	})
}

func (f TaskFilter) sees(scope string) bool {
	return f.selects(scope) &&
		!slices.ContainsFunc(strings.Split(scope, scopeSeparator), func(name string) bool { return !f.Visibility.seesApplication(name) })
}

// own returns the range of the tasks that the caller has sent.
func (f TaskFilter) own(accounts, scopes []string) []indexRange {
	if f.Visibility == nil {
		return nil
	}
	accounts, scopes = kept(accounts, f.Visibility.Write), kept(scopes, f.selects)
	if len(accounts) == 0 || len(scopes) == 0 {
		return nil
	}
	own := indexRange{"cd_tasks_user", "user_name = ? AND account IN (?)", []any{f.Visibility.User, accounts}}
	if f.Application != "" || f.Only != nil {
		own.clause += " AND scope IN (?)"
		own.args = append(own.args, scopes)
	}
	return []indexRange{own}
}

// Tasks returns the selected tasks, newest first.
func (s *Store) Tasks(ctx context.Context, f TaskFilter) ([]Task, error) {
	walk := func(after *Task, limit int) ([]Task, error) {
		rest := f
		if after != nil {
			rest.Before = after.ID
		}
		where := rest.conditions()
		return list[Task](ctx, s.engine, `SELECT `+taskColumns+` FROM cd_tasks`+where.String()+` ORDER BY id DESC LIMIT ?`,
			append(where.args, limit)...)
	}
	if f.Visibility == nil && f.Application == "" && f.Only == nil {
		return walk(nil, f.Limit)
	}
	return listing[Task]{
		table: "cd_tasks", columns: taskColumns, keys: "id", order: "id DESC",
		compare:     func(a, b Task) int { return strings.Compare(b.ID, a.ID) },
		application: "scope", byAccount: "cd_tasks_account", byApplication: "cd_tasks_scope", byBoth: "cd_tasks_place",
		where: f.conditions(), limit: f.Limit, account: f.Account,
		seesAccount: f.Visibility.seesAccount, seesApplication: f.sees, further: f.own, walk: walk,
		sees: func(t Task) bool {
			sent := f.Visibility != nil && t.User == f.Visibility.User && f.Visibility.Write(t.Account)
			return sent && f.selects(t.Scope) || f.Visibility.seesAccount(t.Account) && f.sees(t.Scope)
		},
	}.read(ctx, s.engine)
}

// TaskScopes returns the applications of those of some tasks that have not been purged.
func (s *Store) TaskScopes(ctx context.Context, ids []string) (map[string][]string, error) {
	tasks, err := listIn[Task](ctx, s.engine, slices.Compact(slices.Sorted(slices.Values(ids))),
		`SELECT id, scope FROM cd_tasks WHERE id IN (?)`)
	scopes := make(map[string][]string, len(tasks))
	for _, t := range tasks {
		scopes[t.ID] = strings.Split(t.Scope, scopeSeparator)
	}
	return scopes, err
}

// WorstOutcome returns the outcome of a task that has two others, of which either may be empty.
func WorstOutcome(a, b apiv1.RevisionOutcome) apiv1.RevisionOutcome {
	order := []apiv1.RevisionOutcome{"", apiv1.RevisionStable, apiv1.RevisionApplied, apiv1.RevisionFailed}
	return order[max(slices.Index(order, a), slices.Index(order, b), 0)]
}

// A task's revisions have its id, alone or followed by a dot.
const ofTask = `(id >= ? AND id < ?)`

func idsOfTask(id string) []any { return []any{id, id + "/"} }

// updateOutcome gives a task that has succeeded the worst outcome of its revisions.
func updateOutcome(ctx context.Context, tx *sqlx.Tx, id string) error {
	// The task is locked first, so that of two who update it the later sees what both have stored.
	succeeded, err := execCounting(ctx, tx, `UPDATE cd_tasks SET step = step WHERE id = ? AND state = ?`, id, string(apiv1.TaskSucceeded))
	if err != nil || succeeded == 0 {
		return err
	}
	var outcomes []apiv1.RevisionOutcome
	if err := tx.SelectContext(ctx, &outcomes, `SELECT outcome FROM cd_revisions WHERE `+ofTask, idsOfTask(id)...); err != nil {
		return err
	}
	var worst apiv1.RevisionOutcome
	for _, outcome := range outcomes {
		worst = WorstOutcome(worst, outcome)
	}
	_, err = tx.ExecContext(ctx, `UPDATE cd_tasks SET outcome = ? WHERE id = ?`, string(worst), id)
	return err
}

// RevisionsOf returns the revisions that some tasks have left, oldest first within each.
func (s *Store) RevisionsOf(ctx context.Context, taskIDs []string) ([]Revision, error) {
	args := make([][]any, len(taskIDs))
	for i, id := range taskIDs {
		args[i] = idsOfTask(id)
	}
	all, err := listAny[Revision](ctx, s.engine, `SELECT `+revisionColumns+` FROM cd_revisions `+s.byPrimaryKey+` WHERE `, ofTask, args)
	slices.SortFunc(all, func(a, b Revision) int { return strings.Compare(a.ID, b.ID) })
	return all, err
}
