package upgrade_test

import (
	"database/sql"
	"encoding/json"
	"flag"
	"fmt"
	"net/http"
	"os"
	"regexp"
	"strings"
	"testing"

	"k8s.io/client-go/rest"

	. "github.com/clouddriver/clouddriver/internal/testing/servicetest"
	"github.com/clouddriver/clouddriver/internal/testing/testbed"
	"github.com/clouddriver/clouddriver/pkg/apiv1"
)

var record = flag.Bool("record", false, "write a fixture of today's schema for each engine, if there is none")

func TestTodaysSchemaHasAFixture(t *testing.T) {
	t.Parallel()
	testbed.Databases(t, func(t *testing.T, database string) {
		var proxy *testbed.Proxy
		s := New(t, Options{Database: database, Config: settings, Contexts: func(s *Service) map[string]*rest.Config {
			var err error
			proxy, err = testbed.StartProxy(s.East.Cluster.Config)
			Must(t, err)
			t.Cleanup(proxy.Close)
			// The fixture is opened against other clusters, so it must not know its own.
			proxy.Inject(func(c testbed.Call) testbed.Fault {
				if strings.HasSuffix(c.Path, "/namespaces/kube-system") {
					return testbed.Fault{Status: http.StatusForbidden, AsAPIServer: true}
				}
				return testbed.Fault{}
			})
			return map[string]*rest.Config{"east": proxy.Config}
		}})
		name := fmt.Sprintf("testdata/schema-%d.%s", Get[apiv1.Build](s.Client, "/version").SchemaVersion, engineOf(database))
		if _, err := os.Stat(name + ".sql"); err == nil {
			return
		}
		if !*record {
			t.Fatalf("%s.sql is missing; write it with: go test ./internal/testing/e2e/upgrade -run Todays -record", name)
		}
		recorded, err := json.MarshalIndent(fill(s, proxy), "", " ")
		Must(t, err)
		s.Stop()
		Must(t, os.WriteFile(name+".json", append(recorded, '\n'), 0o644))
		Must(t, os.WriteFile(name+".sql", []byte(dump(t, connect(t, database), engineOf(database))), 0o644))
	})
}

const storedKubeconfig = `{apiVersion: v1, kind: Config, current-context: c, contexts: [{name: c, context: {cluster: c, user: u}}],
  clusters: [{name: c, cluster: {server: "https://cluster.invalid"}}], users: [{name: u, user: {token: fixture}}]}`

// fill puts a row of every sort in every table.
func fill(s *Service, proxy *testbed.Proxy) expectation {
	const limit = `strategy.spinnaker.io/max-version-history: "1"`
	Call[Fields](s.Client, "POST", "/credentials", Fields{"type": "kubernetes", "name": "stored", "kubeconfigContents": storedKubeconfig, "namespaces": []string{"shop"}})
	config := s.West.Deploy(ConfigMap("prefs", "old", limit))
	deploy := s.West.Deploy(ConfigMap("prefs", "new ✓", limit) + Secret("creds", "hush") + Deployment("web", Mounts("prefs")))
	cleanup := s.West.Cleanup(deploy)
	failed := s.West.Fails("scaleManifest", s.West.Target("deployment missing", Fields{"replicas": 1}))
	e := expectation{Namespace: s.Namespace, Replies: map[string]any{}}
	for _, path := range []string{
		"/v1/artifacts?account=west&deleted=true", "/v1/tasks?account=west", "/v1/revisions/" + config.Revision,
		"/task/" + deploy.ID, "/task/" + cleanup.ID, "/task/" + failed.ID,
		"/credentials", "/credentials/type/kubernetes", "/credentials/stored/history",
	} {
		reply := Get[any](s.Client, path)
		if task, ok := reply.(Fields); ok {
			// It is the name of the machine that recorded the fixture.
			delete(task, "ownerId")
		}
		e.Replies[path] = reply
	}

	// This fills the fleet index. Its answer tells of a cluster, and so is not kept.
	Get[any](s.Client, "/v1/inventory?account=west")

	// A name that is taken, but is no version, leaves no row behind.
	for number := range 4 {
		s.East.Create(ConfigMap(fmt.Sprintf("pending-v%03d", number), "taken"))
	}
	hold := proxy.HoldRequest(testbed.On("POST", "/configmaps"))
	e.Unfinished = s.Submit("", s.East.Body("deployManifest", s.East.Manifests(ConfigMap("pending", "x")+Secret("token", "hush")+Deployment("later", Mounts("pending")))))
	hold.Wait(s.T)
	return e
}

// dump returns the database as SQL, with one statement on each line.
func dump(t *testing.T, db *sql.DB, engine string) (text string) {
	t.Helper()
	_, err := db.Exec(`UPDATE cd_tasks SET owner = 'replica'`)
	Must(t, err)
	var schema, tables []string
	if engine == "sqlite" {
		for _, row := range query(t, db, `SELECT sql, type, name FROM sqlite_master WHERE sql IS NOT NULL AND name NOT LIKE 'sqlite%' ORDER BY rowid`) {
			if schema = append(schema, row[0].(string)); row[1] == "table" {
				tables = append(tables, row[2].(string))
			}
		}
	} else {
		for _, row := range query(t, db, `SHOW TABLES`) {
			tables = append(tables, fmt.Sprintf("%s", row[0]))
			schema = append(schema, fmt.Sprintf("%s", query(t, db, fmt.Sprintf("SHOW CREATE TABLE %s", row[0]))[0][1]))
		}
	}
	// The table's collation is the server's, which MariaDB would not know.
	noise := regexp.MustCompile(`--.*| DEFAULT CHARSET=.*`)
	for _, statement := range schema {
		text += strings.Join(strings.Fields(noise.ReplaceAllString(statement, "")), " ") + ";\n"
	}
	for _, table := range tables {
		for _, row := range query(t, db, "SELECT * FROM "+table) {
			values := make([]string, len(row))
			for i, value := range row {
				values[i] = literal(value, engine)
			}
			text += "INSERT INTO " + table + " VALUES (" + strings.Join(values, ", ") + ");\n"
		}
	}
	return text
}

var plainText = regexp.MustCompile(`^[\w :./+=-]*$`)

func literal(value any, engine string) string {
	switch v := value.(type) {
	case nil:
		return "NULL"
	case int64:
		return fmt.Sprint(v)
	case []byte:
		// MySQL gives text as bytes too.
		if engine == "sqlite" || !plainText.Match(v) {
			return fmt.Sprintf("X'%x'", v)
		}
		value = string(v)
	}
	if text := fmt.Sprint(value); strings.Contains(text, "\n") {
		// Only SQLite's text gets here, and a statement must stay on its line.
		return fmt.Sprintf("CAST(X'%x' AS TEXT)", text)
	}
	return "'" + strings.ReplaceAll(fmt.Sprint(value), "'", "''") + "'"
}

func query(t *testing.T, db *sql.DB, statement string) (all [][]any) {
	t.Helper()
	rows, err := db.Query(statement)
	Must(t, err)
	columns, err := rows.Columns()
	Must(t, err)
	for rows.Next() {
		row, pointers := make([]any, len(columns)), make([]any, len(columns))
		for i := range row {
			pointers[i] = &row[i]
		}
		Must(t, rows.Scan(pointers...))
		all = append(all, row)
	}
	Must(t, rows.Err())
	return all
}
