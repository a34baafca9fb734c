package cli_test

import (
	"bufio"
	"encoding/binary"
	"os"
	"strings"
	"testing"
	"unicode/utf16"

	. "github.com/clouddriver/clouddriver/internal/testing/servicetest"
)

const keepOne = `strategy.spinnaker.io/max-version-history: "1"`

func TestDeployGoesThroughEachAccountAsPlanned(t *testing.T) {
	t.Parallel()
	s, sh := start(t)
	s.East.Deploy(ConfigMap("app", "old", keepOne))
	sh.write("app/config.yaml", ConfigMap("app", "new", keepOne))
	sh.write("app/web/web.yml", Deployment("web", Mounts("app")))
	const release = " -f app -R --app shop --account east --account west --image reg.test/web:1.2.3 --user ada"

	sh.prints("plan"+release, "east: plan", "configMap/app-v001 "+s.Namespace+" created", "- value: old", "+ value: new", "west: plan", "uses configMap app-v000")
	planned := sh.json(0, "plan"+release)
	Equal(t, s.West.Names("configMap"), []string{})

	stdout, stderr := sh.run(0, "deploy"+release)
	rest := stdout
	for _, step := range []string{"east: deploying shop", "uses configMap app-v001", "east: stable after", "configMap/app-v000 " + s.Namespace + " deleted", "west: deploying shop", "west: stable after"} {
		_, after, found := strings.Cut(rest, step)
		if rest = after; !found {
			t.Fatalf("%q is missing or out of order", step)
		}
	}
	Equal(t, stderr, "")
	Equal(t, s.East.Names("configMap"), []string{"app-v001"})
	Equal(t, s.West.Field("deployment web", MountedPath), "app-v000")
	Equal(t, s.West.Field("deployment web", ImagePath), "reg.test/web:1.2.3")

	last := sh.json(0, "tasks --account west")
	Equal(t, Field(last, "items.1.bindings"), Field(planned, "items.1.bindings"))
	sh.prints("tasks "+Field(last, "items.1.id").(string), "deployManifest west shop ada succeeded", "deployment/web "+s.Namespace+" created")
	sh.fails(0, "tasks --limit 1", "There are older tasks")
	sh.prints("artifacts --app shop --deleted", "east "+s.Namespace+" configMap/app-v000 deleted", "west "+s.Namespace+" configMap/app-v000 current")
	sh.prints("artifacts app -a west", "USED-BY", "deployment/web")

	first, second := sh.json(0, "deploy --request-id build-7"+release), sh.json(0, "deploy --request-id build-7"+release)
	Equal(t, Field(first, "items.1.deploy.account"), "west")
	Equal(t, Field(first, "items.1.deploy.changes.1.outcome"), "unchanged")
	Equal(t, Field(second, "items.1.deploy.id"), Field(first, "items.1.deploy.id"))
	sh.write("app/config.yaml", ConfigMap("app", "newer"))
	sh.prints("deploy --request-id build-7"+release, "configMap/app-v002 "+s.Namespace+" created")
}

func TestDeployStopsAtTheFirstFailureWithThePodsReason(t *testing.T) {
	t.Parallel()
	s, sh := start(t)
	sh.write("job.yaml", `{apiVersion: batch/v1, kind: Job, metadata: {name: migrate}, spec: {backoffLimit: 0, template: {spec: {restartPolicy: Never,
  containers: [{name: main, image: "reg.test/job:1", env: [{name: TESTBED_EXIT_CODE, value: "3"}]}]}}}}`)
	sh.fails(1, "deploy -f job.yaml --app shop -a east,west", "job migrate in account east failed", "container main exited with code 3", "Not deployed to: west")
	Equal(t, s.West.Names("job"), []string{})

	sh.write("bad.yaml", Deployment("bad", "containers: []"))
	sh.fails(1, "plan -f bad.yaml --app shop -a east,west", "east: deployment/bad would fail", "west: deployment/bad would fail")
	report := sh.json(1, "deploy -f bad.yaml --app shop -a east,west")
	Equal(t, states(report), []any{"failed", "failed"})
	report = sh.json(1, "deploy -f bad.yaml --app shop -a east,west --plan-first=false")
	Equal(t, states(report), []any{"failed", "skipped"})
	sh.fails(1, "tasks --wait "+Field(report, "items.0.deploy.id").(string), "containers")

	sh.write("stuck.yaml", Deployment("web", Mounts("absent")))
	sh.prints("deploy -f stuck.yaml --app shop -a east --wait=false", "warning:")
	sh.fails(1, "deploy -f stuck.yaml --app shop -a east --timeout 100ms", "gave up after 100ms")

	cmd := sh.command("deploy -f stuck.yaml --app shop -a east -a west")
	var stderr strings.Builder
	cmd.Stderr = &stderr
	stdout, err := cmd.StdoutPipe()
	Must(t, err)
	Must(t, cmd.Start())
	interrupted := false
	for lines := bufio.NewScanner(stdout); lines.Scan(); {
		if strings.HasPrefix(lines.Text(), "east: deployment web: pod web-") && !interrupted {
			interrupted = true
			Must(t, cmd.Process.Signal(os.Interrupt))
		}
	}
	_ = cmd.Wait()
	Equal(t, cmd.ProcessState.ExitCode(), 130)
	Contains(t, stderr.String(), "deployment web in account east is not stable", `container main is waiting: CreateContainerConfigError: configmap "absent" not found`)
	Equal(t, s.West.Names("deployment"), []string{})
}

func TestMistakesAreFoundBeforeTheFirstWrite(t *testing.T) {
	t.Parallel()
	s, sh := start(t)
	sh.write("ok.yaml", ConfigMap("app", "1"))
	sh.write("number.yaml", ConfigMap("app", "1")+"---\napiVersion: v1\nkind: ConfigMap\nmetadata: {name: ports}\ndata: {http: 80}\n")
	sh.write("broken.yaml", "kind: ConfigMap\ndata: a: b\n")
	for line, want := range map[string]string{
		"deploy -f ok.yaml --app shop -a east -a wset":             `there is no account "wset"; the service has east, west`,
		"deploy -f ok.yaml --app shop -a east -a east":             "account east is given twice",
		"deploy -f number.yaml --app shop -a east":                 "number.yaml:4: data.http: must be text",
		"plan -f number.yaml --app shop -a east":                   "number.yaml:4: data.http: must be text",
		"deploy -f ok.yaml -f broken.yaml --app shop -a east":      "broken.yaml:2: ",
		"deploy -f - --app shop -a east":                           "stdin holds no manifest",
		"deploy -f ok.yaml --app shop -a east --image web":         "has no tag or digest",
		"deploy -f ok.yaml -a east":                                `"app" not set`,
		`prune -a east --app "" --delete`:                          "--app is empty",
		`drift -a ""`:                                              "--account is empty",
		"prune -a east --min-age -1h":                              "--min-age is negative",
		"tasks -o xml":                                             "--output must be one of table, json, yaml",
		"tasks --state lost":                                       "--state must be one of",
		"tasks -a east -a west":                                    "tasks takes one --account",
		"tasks --state failed --state running":                     `it takes one value, and has "failed" already`,
		"prune -a east --app shop --app cart --delete":             `has "shop" already`,
		"orphans -n shop -n cart":                                  `has "shop" already`,
		"drift --app shop --app cart":                              `has "shop" already`,
		"rollback --app shop --app cart -a east":                   `has "shop" already`,
		"promote --app shop --from a --from b -a east":             `has "a" already`,
		"delete deployment/web -a east -n shop -n cart":            `has "shop" already`,
		"accounts add p --kubeconfig k -n a --default-namespace b": "--default-namespace b is not among",
		"tasks --server localhost:1":                               "must be a URL",
		"deploy -f ok.yaml --app shop":                             "[account selector] is required",
		"deploy -f ok.yaml --app shop -l env=prod":                 "no account has labels that match env=prod",
		"deploy -f ok.yaml --app shop -a east --prune":             "--prune needs --apply-set",
		"deploy -f ok.yaml --app shop -a east --parallel 0":        "--parallel must be at least 1",
		"deploy -f {account}.yaml --app shop -a east":              "east.yaml: no such file",
		"plan -f ok.yaml --app shop -a east --versioning on":       "--versioning must be one of",
		"promote --app shop --from east -a east":                   "east is the account to promote from",
		"rollback --app shop -a east --resume":                     "--resume needs --to",
		"rollback --app shop -a east --keep region":                `"region" is not a kind and a name`,
		"rebind deployment/web -a east":                            "rebind takes a configMap or a secret",
		"scale deployment/web -a east":                             `"replicas" not set`,
		"delete deployment/web -a east --cascade no":               "--cascade must be one of",
		"history --since tuesday":                                  `--since "tuesday" is not a date`,
		"history 1 --app shop":                                     "--app narrows the list",
		"depoly":                                                   "Did you mean this?",
		"config chekc":                                             "unknown command",
	} {
		sh.fails(2, line, want)
	}
	Equal(t, Field(sh.json(0, "tasks"), "items"), []any{})
	Equal(t, s.East.Names("configMap"), []string{})
}

func TestPowerShellsOutputDeploysLikeACleanFile(t *testing.T) {
	t.Parallel()
	s, sh := start(t)
	const clean = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: app\ndata:\n  text: |\n    Grüße\n    😀\n"
	var saved []byte
	for _, unit := range utf16.Encode([]rune("\ufeff" + strings.ReplaceAll("---\n# Source: off.yaml\n---\n"+clean, "\n", "\r\n"))) {
		saved = binary.LittleEndian.AppendUint16(saved, unit)
	}
	sh.piped(string(saved)).prints("deploy -f - --app shop -a east", "configMap/app-v000 "+s.Namespace+" created")
	sh.piped(clean).prints("deploy -f - --app shop -a east", "configMap/app-v000 "+s.Namespace+" unchanged")
	Equal(t, s.East.Field("configMap app-v000", "data.text"), "Grüße\n😀\n")
}
