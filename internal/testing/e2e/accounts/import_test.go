package accounts_test

import (
	"database/sql"
	"encoding/base64"
	"encoding/json"
	"net/http"
	"os"
	"path/filepath"
	"testing"

	. "github.com/clouddriver/clouddriver/internal/testing/servicetest"
	"github.com/clouddriver/clouddriver/internal/testing/testbed"
	"github.com/clouddriver/clouddriver/pkg/apiv1"
	"github.com/clouddriver/clouddriver/pkg/spinnaker"
)

// theirTables have the columns that the two Clouddrivers give them.
var theirTables = map[string]string{
	"accounts":                        "id VARCHAR(255), type VARCHAR(50), body JSON, created_at BIGINT, last_modified_at BIGINT, last_modified_by VARCHAR(255)",
	"kubernetes_providers":            "name VARCHAR(256), host VARCHAR(256), ca_data TEXT, bearer_token VARCHAR(2048), token_provider VARCHAR(128), namespace VARCHAR(253)",
	"kubernetes_providers_namespaces": "account_name VARCHAR(256), namespace VARCHAR(256)",
	"provider_read_permissions":       "id VARCHAR(256), account_name VARCHAR(256), read_group VARCHAR(256)",
	"provider_write_permissions":      "id VARCHAR(256), account_name VARCHAR(256), write_group VARCHAR(256)",
}

func dumpTheirs(t *testing.T, db *sql.DB) map[string]string {
	tables := map[string]string{}
	for table := range theirTables {
		tables[table] = dump(t, db, "SELECT * FROM "+table)
	}
	return tables
}

func TestImportTakesOverBothClouddriversAccounts(t *testing.T) {
	t.Parallel()
	testbed.Databases(t, func(t *testing.T, database string) {
		cluster, _ := testbed.Clusters(t)
		namespace, tokens, db := cluster.Namespace(t), newArcade(t, cluster.Config.BearerToken), openSQL(t, database)
		for table, columns := range theirTables {
			execSQL(t, db, "CREATE TABLE "+table+" ("+columns+")")
		}
		addJava := func(def Fields) {
			body, err := json.Marshal(def)
			Must(t, err)
			execSQL(t, db, `DELETE FROM accounts WHERE id = ?`, def["name"])
			execSQL(t, db, `INSERT INTO accounts VALUES (?, ?, ?, 1, 1, 'someone')`, def["name"], def["type"], string(body))
		}
		java := with(definition("java", withToken(cluster.Config, namespace)), "namespaces", []string{namespace})
		addJava(with(with(java, "checkPermissionsOnStartup", true), "permissions", Fields{}))
		addJava(with(definition("local", ""), "serviceAccount", true))
		addJava(Fields{"name": "ecs", "type": "ecs"})
		execSQL(t, db, `INSERT INTO kubernetes_providers VALUES ('go', ?, ?, 'unused', 'google', ?)`,
			cluster.Config.Host, base64.StdEncoding.EncodeToString(cluster.Config.CAData), namespace)
		execSQL(t, db, `INSERT INTO kubernetes_providers_namespaces VALUES ('go', ?), ('go', 'absent')`, namespace)
		execSQL(t, db, `INSERT INTO provider_read_permissions VALUES ('1', 'go', 'Ops'), ('2', 'gone', 'Ops')`)
		execSQL(t, db, `INSERT INTO provider_write_permissions VALUES ('1', 'go', 'Ops')`)
		before := dumpTheirs(t, db)

		config := write(t, filepath.Join(t.TempDir(), "clouddriver.yml"), tokens.config()+"kubernetes.enabled: false")
		args := []string{"import", "--config", config, "--database", database}
		Contains(t, run(t, 1, append(args, "--dry-run")...),
			"ecs skipped its type is ecs", "java added", "go added", "local refused", "serviceAccount", "dry run", "1 of 4 accounts cannot be imported")
		if _, err := db.ExecContext(t.Context(), `SELECT 1 FROM cd_migrations`); err == nil {
			t.Error("the dry run made our tables")
		}
		Equal(t, tokens.asked.Load(), int64(0))

		s := New(t, Options{Database: database, Namespace: namespace, Config: tokens.config() + quickReload})
		s.East.Create(ConfigMap("settings-v004", "1", `artifact.spinnaker.io/name: settings`, `artifact.spinnaker.io/type: kubernetes/configMap`,
			`artifact.spinnaker.io/version: v004`, `artifact.spinnaker.io/location: $NAMESPACE`, `moniker.spinnaker.io/application: shop`))
		s.East.Edit("configMap settings-v004", "metadata: {labels: {app.kubernetes.io/managed-by: spinnaker, app.kubernetes.io/name: shop}}")
		Contains(t, run(t, 1, args...), "java added", "go added", "java done 1 versions, 1 of them new", "go done 1 versions")
		Equal(t, dumpTheirs(t, db), before)
		imported := Get[spinnaker.Credentials](s.Client, "/credentials/go")
		Equal(t, []any{imported.Namespaces, imported.Permissions}, []any{[]string{"absent", namespace}, map[string][]string{"READ": {"ops"}, "WRITE": {"ops"}}})
		Equal(t, Get[apiv1.List[apiv1.Artifact]](s.Client, "/v1/artifacts?account=go").Items[0].Reference, "settings-v004")
		s.Account("java", cluster).Deploy(ConfigMap("settings", "2"))
		Equal(t, s.East.Names("configMap"), []string{"settings-v004", "settings-v005"})

		execSQL(t, db, `DELETE FROM accounts WHERE id = 'local'`)
		args = append(args, "--no-reindex")
		Contains(t, run(t, 0, args...), "java unchanged", "go unchanged")
		addJava(with(java, "environment", "staging"))
		wantStatus(s.Client, http.StatusNoContent, http.MethodDelete, providers+"/go", nil)
		Contains(t, run(t, 0, append(args, "--dry-run")...), "java updated", "go kept")
		Equal(t, len(Get[[]Fields](s.Client, "/credentials/java/history")), 1)
		Contains(t, run(t, 0, args...), "java updated", "go kept")
		Equal(t, len(Get[[]Fields](s.Client, "/credentials/java/history")), 2)
	})
}

func TestImportSaysWhenThereIsNothingToRead(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	ours, theirs := filepath.Join(dir, "ours.db"), filepath.Join(dir, "theirs.db")
	args := []string{"import", "--database", "sqlite://" + ours, "--from", "sqlite://" + theirs}
	Contains(t, run(t, 1, args...), "theirs.db: no such file")
	Contains(t, run(t, 1, args[:3]...), "ours.db: no such file", "--from names", "Redis has none and needs no import")
	execSQL(t, openSQL(t, "sqlite://"+theirs), `CREATE TABLE other (a TEXT)`)
	Contains(t, run(t, 1, args...), "neither Spinnaker's table accounts nor go-clouddriver's", "needs no import")
	if _, err := os.Stat(ours); err == nil {
		t.Error("a failed import made a database")
	}
}
