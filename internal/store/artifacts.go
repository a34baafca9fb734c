package store

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/jmoiron/sqlx"

	"github.com/clouddriver/clouddriver/internal/manifest"
	"github.com/clouddriver/clouddriver/pkg/apiv1"
)

// VersionKey identifies a version. Name carries no version suffix.
type VersionKey struct {
	Account   string        `db:"account" json:"account"`
	Name      string        `db:"name" json:"name"`
	Kind      manifest.Kind `db:"kind" json:"kind"`
	Namespace string        `db:"namespace" json:"namespace"`
	Number    int           `db:"number" json:"number"`
}

// Reference returns the name of the version's object.
func (k VersionKey) Reference() string { return manifest.VersionedName(k.Name, k.Number) }

// Version is one row of the artifact store. Times are milliseconds since 1970,
// with 0 for never.
type Version struct {
	VersionKey
	UID string `db:"uid"`
	// Digest is of the content that was submitted.
	Digest      string `db:"digest"`
	Application string `db:"application"`
	// TaskID and User made the object. They are empty if it was adopted.
	TaskID    string `db:"task_id"`
	User      string `db:"user_name"`
	CreatedAt int64  `db:"created_at"`
	// DeployedAt is when the last task that deployed it, and succeeded, was
	// accepted. WrittenAt is the same for a task that may have failed.
	DeployedAt int64 `db:"deployed_at"`
	WrittenAt  int64 `db:"written_at"`
	// Deploys is an encoded version.History. A row that lacks one has OnItsOwnAt,
	// which is when Application last deployed it with no workload beside it.
	Deploys    string `db:"deploys"`
	OnItsOwnAt int64  `db:"alone_at"`
	// StoredDigest is of the content as the cluster created it, if a webhook made
	// that differ from what was submitted.
	StoredDigest string `db:"stored_digest"`
	// SeenAt is when its object was last known to exist.
	SeenAt    int64 `db:"seen_at"`
	DeletedAt int64 `db:"deleted_at"`
}

// IsIntact reports whether live content with that digest is what was deployed.
func (v Version) IsIntact(digest string) bool { return digest == v.Digest || digest == v.StoredDigest }

// API returns the row in the form of the /v1 routes.
func (v Version) API(current bool) apiv1.Artifact {
	return apiv1.Artifact{
		Account: v.Account, Namespace: v.Namespace, Type: v.Kind.ArtifactType(), Name: v.Name,
		Version: manifest.FormatVersion(v.Number), Reference: v.Reference(), Digest: v.Digest, Current: current,
		Application: v.Application, TaskID: v.TaskID, User: v.User,
		CreatedAt: Time(v.CreatedAt), DeployedAt: Time(v.DeployedAt), DeletedAt: Time(v.DeletedAt),
	}
}

// Time reads a stored time. "Never" becomes the zero time.
func Time(milliseconds int64) time.Time {
	if milliseconds == 0 {
		return time.Time{}
	}
	return time.UnixMilli(milliseconds).UTC()
}

const versionColumns = `account, name, kind, namespace, number, uid, digest, application, task_id, user_name, created_at, ` +
	`deployed_at, written_at, deploys, alone_at, stored_digest, seen_at, deleted_at`

// mergeVersion lets tasks save what they saw in any order. Of two reports of the
// same object the later counts, so one that a restore brings back is live again.
// A live object with another UID has taken the name, and replaces the row.
var mergeVersion = func() string {
	const (
		ifDeployedLater = `CASE WHEN new.deployed_at > deployed_at THEN new.%[1]s ELSE %[1]s END`
		ifSeenLater     = `CASE WHEN new.%[1]s <> '' AND (%[1]s = '' OR new.seen_at >= seen_at) THEN new.%[1]s ELSE %[1]s END`
		ifKnown         = `CASE WHEN new.%[1]s <> '' THEN new.%[1]s ELSE %[1]s END`
		greatest        = `CASE WHEN new.%[1]s > %[1]s THEN new.%[1]s ELSE %[1]s END`
		same            = `%[1]s`
		unlessSeenSince = `CASE WHEN new.%[1]s > %[1]s AND new.%[1]s >= seen_at THEN new.%[1]s WHEN new.seen_at > %[1]s THEN 0 ELSE %[1]s END`
	)
	var assignments []string
	for _, c := range [][2]string{
		{"digest", ifDeployedLater}, {"application", ifDeployedLater}, {"task_id", ifKnown}, {"user_name", ifKnown},
		{"created_at", same}, {"deployed_at", greatest}, {"written_at", greatest}, {"deploys", ifSeenLater},
		{"alone_at", greatest}, {"stored_digest", ifKnown}, {"deleted_at", unlessSeenSince}, {"seen_at", greatest}, {"uid", same},
	} {
		assignments = append(assignments, fmt.Sprintf(
			`%[1]s = CASE WHEN uid = new.uid THEN `+c[1]+` WHEN new.deleted_at = 0 THEN new.%[1]s ELSE %[1]s END`, c[0]))
	}
	return strings.Join(assignments, ", ")
}()

func (s *Store) saveVersions(ctx context.Context, tx *sqlx.Tx, versions []Version) error {
	// Rows are locked in one order, so that two tasks do not deadlock.
	versions = slices.Clone(versions)
	slices.SortStableFunc(versions, func(a, b Version) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Namespace, b.Namespace), a.Number-b.Number)
	})
	rows := make([][]any, len(versions))
	for i, v := range versions {
		rows[i] = []any{v.Account, v.Name, string(v.Kind), v.Namespace, v.Number, v.UID, v.Digest, Clip(v.Application),
			v.TaskID, v.User, v.CreatedAt, v.DeployedAt, v.WrittenAt, v.Deploys, v.OnItsOwnAt, v.StoredDigest, v.SeenAt, v.DeletedAt}
	}
	return s.upsert(ctx, tx, "cd_artifacts ("+versionColumns+")", mergeVersion, rows)
}

// MaxText is the longest user, application or request id that is stored.
const MaxText = 255

// Clip cuts to MaxText a text that came from a cluster, where it cannot be refused.
func Clip(text string) string { return clipTo(text, MaxText) }

// SaveVersions records what was seen in a cluster outside any task.
func (s *Store) SaveVersions(ctx context.Context, versions []Version) error {
	if len(versions) == 0 {
		return nil
	}
	return s.transact(ctx, func(ctx context.Context, tx *sqlx.Tx) error { return s.saveVersions(ctx, tx, versions) })
}

// FamiliesAndReservations takes names, each with the Family of its pins. It
// returns their live versions and each one's highest even if that is deleted, so
// that no number is given out twice. It also returns the Name and Digest of what
// other tasks have reserved. One statement reads both, so a version whose task
// is just ending is in one or the other.
func (s *Store) FamiliesAndReservations(
	ctx context.Context, account string, kind manifest.Kind, namespace string, families map[string]string, exceptTask string,
) (versions []Version, reserved []Pin, err error) {
	const family = `account = ? AND kind = ? AND namespace = ? AND name IN (?)`
	for names := range slices.Chunk(slices.Collect(maps.Keys(families)), batch) {
		keys := make([]string, len(names))
		for i, name := range names {
			keys[i] = families[name]
		}
		rows, err := list[Version](ctx, s.engine, `SELECT `+versionColumns+` FROM cd_artifacts WHERE deleted_at = 0 AND `+family+`
			UNION ALL SELECT a.`+strings.ReplaceAll(versionColumns, ", ", ", a.")+` FROM
			(SELECT account, name, kind, namespace, MAX(number) AS number FROM cd_artifacts
			WHERE `+family+` GROUP BY account, name, kind, namespace) top
			JOIN cd_artifacts a ON a.account = top.account AND a.name = top.name
			AND a.kind = top.kind AND a.namespace = top.namespace AND a.number = top.number
			WHERE a.deleted_at > 0
			UNION ALL SELECT '', name, kind, namespace, -1, '', digest, '', '', '', 0, 0, 0, '', 0, '', 0, 0
			FROM cd_pins WHERE task_id <> ? AND family IN (?)`,
			account, string(kind), namespace, names, account, string(kind), namespace, names, exceptTask, keys)
		if err != nil {
			return nil, nil, err
		}
		if len(versions) == 0 {
			// A long history is filtered in place, and not copied.
			versions = rows[:0]
		}
		for _, row := range rows {
			if row.Number < 0 {
				reserved = append(reserved, Pin{Namespace: row.Namespace, Kind: row.Kind, Name: row.Name, Digest: row.Digest})
			} else {
				versions = append(versions, row)
			}
		}
	}
	return versions, reserved, nil
}

// Recorded returns the row of a version, deleted or not, or nil if the store does
// not know it. An empty namespace matches any, if they all agree on the content.
func (s *Store) Recorded(ctx context.Context, key VersionKey) (*Version, error) {
	var where conditions
	where.add("account = ? AND name = ? AND kind = ? AND number = ?", key.Account, key.Name, string(key.Kind), key.Number)
	where.equal("namespace", key.Namespace)
	rows, err := list[Version](ctx, s.engine, `SELECT `+versionColumns+` FROM cd_artifacts`+where.String(), where.args...)
	if len(rows) == 0 || slices.ContainsFunc(rows, func(row Version) bool { return row.Digest != rows[0].Digest }) {
		return nil, err
	}
	return &rows[0], nil
}

// VersionsAt returns the rows that the store has of some versions, deleted or not.
func (s *Store) VersionsAt(ctx context.Context, keys []VersionKey) (map[VersionKey]Version, error) {
	args := make([][]any, len(keys))
	for i, k := range keys {
		args[i] = []any{k.Account, k.Name, string(k.Kind), k.Namespace, k.Number}
	}
	rows, err := listAny[Version](ctx, s.engine, `SELECT `+versionColumns+` FROM cd_artifacts `+s.byIndex(s.artifactsKey)+` WHERE `,
		`(account = ? AND name = ? AND kind = ? AND namespace = ? AND number = ?)`, args)
	byKey := make(map[VersionKey]Version, len(rows))
	for _, row := range rows {
		byKey[row.VersionKey] = row
	}
	return byKey, err
}

// isCurrent is version.Current in SQL, for the row named a. A test holds the two together.
const isCurrent = `(a.deleted_at = 0 AND a.deployed_at > 0 AND a.number = (
	SELECT b.number FROM cd_artifacts b
	WHERE b.account = a.account AND b.name = a.name AND b.kind = a.kind AND b.namespace = a.namespace AND b.deleted_at = 0
	ORDER BY b.deployed_at DESC, b.number DESC LIMIT 1))`

// CurrentFor maps each of those objects that is the current version of some
// account to that account. Only accounts that share a cluster have a UID in common.
func (s *Store) CurrentFor(ctx context.Context, uids []string) (map[string]string, error) {
	rows, err := listIn[Version](ctx, s.engine, uids, `SELECT uid, account FROM cd_artifacts a WHERE uid IN (?) AND `+isCurrent)
	accounts := map[string]string{}
	for _, row := range rows {
		accounts[row.UID] = row.Account
	}
	return accounts, err
}

// ArtifactFilter selects versions. An empty field matches all.
type ArtifactFilter struct {
	Account, Namespace, Application string
	// Name may end in a version, and then selects that one.
	Name string
	// User made the version, at a time from Since to Until.
	User         string
	Since, Until time.Time
	Kind         manifest.Kind
	Deleted      bool
	Visibility   *Visibility
	// After is the last version of the previous page.
	After *VersionKey
	Limit int
}

// Artifact is a version, and whether a successful task deployed it last.
type Artifact struct {
	Version
	Current bool `db:"is_current"`
}

func (f ArtifactFilter) conditions() (where conditions) {
	where.equal("account", f.Account)
	if name, number, isVersion := manifest.SplitVersion(f.Name); isVersion && manifest.VersionedName(name, number) == f.Name {
		where.add("name IN (?, ?) AND (name = ? OR number = ?)", f.Name, name, f.Name, number)
	} else {
		where.equal("name", f.Name)
	}
	where.equal("user_name", f.User)
	if !f.Since.IsZero() {
		where.add("created_at >= ?", f.Since.UnixMilli())
	}
	if !f.Until.IsZero() {
		where.add("created_at <= ?", f.Until.UnixMilli())
	}
	where.equal("kind", string(f.Kind))
	where.equal("namespace", f.Namespace)
	where.equal("application", f.Application)
	if !f.Deleted {
		where.add("deleted_at = 0")
	}
	return where
}

// Places returns the unversioned names that have selected versions.
func (s *Store) Places(ctx context.Context, f ArtifactFilter) ([]manifest.Ref, error) {
	where := f.conditions()
	return list[manifest.Ref](ctx, s.engine,
		`SELECT DISTINCT name, kind, namespace FROM cd_artifacts`+where.String()+` ORDER BY name, kind, namespace`, where.args...)
}

// Artifacts returns the selected versions in the order of their keys.
func (s *Store) Artifacts(ctx context.Context, f ArtifactFilter) ([]Artifact, error) {
	const keys, columns = "account, name, kind, namespace, number", versionColumns + `, ` + isCurrent + ` AS is_current`
	following := func(k *VersionKey) conditions {
		where := f.conditions()
		if k != nil {
			s.after(&where, strings.Split(keys, ", "), k.Account, k.Name, string(k.Kind), k.Namespace, k.Number)
		}
		return where
	}
	walk := func(after *Artifact, limit int) ([]Artifact, error) {
		where := following(f.After)
		if after != nil {
			where = following(&after.VersionKey)
		}
		return list[Artifact](ctx, s.engine, `SELECT `+columns+` FROM cd_artifacts a`+where.String()+` ORDER BY `+keys+` LIMIT ?`,
			append(where.args, limit)...)
	}
	if f.Visibility == nil {
		return walk(nil, f.Limit)
	}
	// Either engine ends each index with the primary key.
	const byApplication = "cd_artifacts_application"
	return listing[Artifact]{
		table: "cd_artifacts", columns: columns, keys: keys, order: keys,
		compare: func(a, b Artifact) int {
			return cmp.Or(cmp.Compare(a.Account, b.Account), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Kind, b.Kind),
				cmp.Compare(a.Namespace, b.Namespace), a.Number-b.Number)
		},
		application: "application", byAccount: s.artifactsKey, byApplication: byApplication, byBoth: byApplication,
		where: following(f.After), limit: f.Limit, account: f.Account, seesAccount: f.Visibility.Account, walk: walk,
		seesApplication: func(name string) bool {
			return (f.Application == "" || name == f.Application) && f.Visibility.seesApplication(name)
		},
		sees: func(a Artifact) bool {
			return f.Visibility.Account(a.Account) && f.Visibility.seesApplication(a.Application)
		},
	}.read(ctx, s.engine)
}
