package cli_test

import (
	"context"
	"database/sql"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	. "github.com/clouddriver/clouddriver/internal/testing/servicetest"
	"github.com/clouddriver/clouddriver/internal/testing/testbed"
)

var fenced = regexp.MustCompile("(?s)```(sh|text)\n(.*?)```")

// inBackground stands for the terminal in which a guide has its reader run the service.
const inBackground = `%s >serve.log 2>&1 &
service=$!
until curl -sf "$CLOUDDRIVER_SERVER/ready" >/dev/null; do kill -0 $service || { cat serve.log; exit 1; }; sleep 0.1; done
`

const endOfStep = "--- end of a step ---"

// follow runs the sh blocks of a guide in one shell. The lines of each text block must be among
// what the block before it printed, in order. A variable that the shell has keeps its value.
func (sh shell) follow(guide, namespace string) {
	t := sh.t
	page, err := os.ReadFile("../../../../docs/guides/" + guide)
	Must(t, err)
	var script strings.Builder
	var shown []string
	for _, block := range fenced.FindAllStringSubmatch(string(page), -1) {
		language, text := block[1], block[2]
		if language == "text" {
			shown[len(shown)-1] = text
			continue
		}
		if strings.HasPrefix(text, "clouddriver serve") {
			text = fmt.Sprintf(inBackground, strings.TrimSpace(text))
		}
		for _, variable := range sh.env {
			name, _, _ := strings.Cut(variable, "=")
			text = regexp.MustCompile(`(?m)^export `+name+`=.*$`).ReplaceAllString(text, "")
		}
		fmt.Fprintf(&script, "%secho '%s'\n", text, endOfStep)
		shown = append(shown, "")
	}

	printed := strings.ReplaceAll(sh.bash(script.String()), namespace, "default")
	for i, step := range strings.Split(printed, endOfStep)[:len(shown)] {
		rest := singleSpaced(step)
		for line := range strings.Lines(shown[i]) {
			var found bool
			if _, rest, found = strings.Cut(rest, singleSpaced(line)); !found {
				t.Fatalf("%s shows %q, but the step printed:\n%s", guide, line, step)
			}
		}
	}
}

func singleSpaced(text string) string { return strings.Join(strings.Fields(text), " ") }

// bash runs a script that must succeed, and then ends whatever it left running.
func (sh shell) bash(script string) string {
	t := sh.t
	path := filepath.Dir(testbed.Binary(t))
	for _, name := range []string{"curl", "jq", "openssl"} {
		tool, err := testbed.Tool(t.Context(), name)
		Must(t, err)
		path += ":" + filepath.Dir(tool)
	}
	// The limit only ends a test that would hang.
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, "bash", "-euo", "pipefail", "-c", script)
	cmd.Dir, cmd.Env = sh.dir, append([]string{"HOME=" + sh.dir, "PATH=" + path + ":" + os.Getenv("PATH")}, sh.env...)
	cmd.SysProcAttr, cmd.WaitDelay = &syscall.SysProcAttr{Setpgid: true}, time.Second
	printed, err := cmd.CombinedOutput()
	if cmd.Process != nil {
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) // The group may be empty.
	}
	if err != nil {
		t.Fatalf("%v, after:\n%s", err, printed)
	}
	t.Logf("%s", printed)
	return string(printed)
}

func TestFirstGuideEndsWithProdRolledBack(t *testing.T) {
	t.Parallel()
	s := New(t)
	readerBeside(t, s).with("CLOUDDRIVER_CONFIG=config").follow("first-deploy.md", s.Namespace)
	greets(t, s.East, "greeter", "bonjour")
	greets(t, s.West, "greeter", "hello")
	Equal(t, s.West.Field("deployment greeter", "spec.template.spec.containers.0.image"), "nginx:1.27.3")
}

func TestRESTGuideEndsWithProdRolledBack(t *testing.T) {
	t.Parallel()
	s := New(t, Options{Config: guideAccounts})
	newShell(t, "URL="+s.URL).follow("rest.md", s.Namespace)
	greets(t, s.East, "notes", "bonjour")
	greets(t, s.West, "notes", "hello")
}

func TestSpinnakerGuideComparesAndImports(t *testing.T) {
	t.Parallel()
	old := New(t, Options{Config: guideAccounts})
	staging := old.Account("staging", old.East.Cluster)
	staging.Deploy(ConfigMap("prefs", "a") + strings.Replace(Deployment("web", Mounts("prefs")), "spec: {", "spec: {replicas: 0, ", 1))
	staging.WaitStable("deployment web")

	sh := readerBeside(t, old)
	db, err := sql.Open("sqlite", filepath.Join(sh.dir, "clouddriver.db"))
	Must(t, err)
	defer func() { Must(t, db.Close()) }()
	kubeconfig, err := os.ReadFile(old.Kubeconfig)
	Must(t, err)
	added, err := json.Marshal(Fields{"type": "kubernetes", "name": "added", "kubeconfigContents": string(kubeconfig), "namespaces": []string{old.Namespace}})
	Must(t, err)
	_, err = db.Exec(`CREATE TABLE accounts AS SELECT 'added' AS id, 'kubernetes' AS type, ? AS body`, string(added))
	Must(t, err)

	sh.with("CONFIG=config", "OLD="+old.URL, "APP=shop").follow("spinnaker.md", old.Namespace)
	var imported string
	Must(t, db.QueryRow(`SELECT name FROM cd_accounts`).Scan(&imported))
	Equal(t, imported, "added")
	var indexed int
	Must(t, db.QueryRow(`SELECT COUNT(*) FROM cd_artifacts WHERE account = 'staging'`).Scan(&indexed))
	Equal(t, indexed, 1)
}

// guideAccounts also confines the two accounts that every test service has.
const guideAccounts = `kubernetes.accounts:
- {name: staging, kubeconfigFile: $KUBECONFIG, context: east, namespaces: [$NAMESPACE]}
- {name: prod, kubeconfigFile: $KUBECONFIG, context: west, namespaces: [$NAMESPACE]}
- {name: east, kubeconfigFile: $KUBECONFIG, context: east, namespaces: [$NAMESPACE]}
- {name: west, kubeconfigFile: $KUBECONFIG, context: west, namespaces: [$NAMESPACE]}
`

// readerBeside returns a shell for a guide that starts its own service. Its folder
// "config" confines the accounts to the namespace of s, since tests share their clusters.
func readerBeside(t *testing.T, s *Service) shell {
	address, err := testbed.FreeAddress()
	Must(t, err)
	sh := newShell(t, "CLOUDDRIVER_LISTEN="+address, "TRIAL="+address, "CLOUDDRIVER_SERVER=http://"+address)
	sh.write("config/clouddriver.yml", strings.NewReplacer("$KUBECONFIG", s.Kubeconfig, "$NAMESPACE", s.Namespace).Replace(guideAccounts))
	return sh
}

// greets checks the config that a Deployment is bound to.
func greets(t *testing.T, a *Account, deployment, want string) {
	t.Helper()
	bound := a.Field("deployment "+deployment, "spec.template.spec.containers.0.envFrom.0.configMapRef.name")
	Equal(t, a.Field(fmt.Sprint("configMap ", bound), "data.GREETING"), want)
}
