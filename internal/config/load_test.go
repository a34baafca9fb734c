package config

import (
	"strings"
	"testing"

	"github.com/clouddriver/clouddriver/internal/textfile"
)

func TestNothingGivesTheDefaults(t *testing.T) {
	t.Parallel()
	for _, text := range []string{"", "{}", "\n", "# nothing\n", "---\n---\n", "clouddriver:\nkubernetes:\n"} {
		c, err := scenario{yaml: text}.load(t)
		if err != nil {
			t.Fatalf("%q: %v", text, err)
		}
		if got, want := toJSON(t, c), toJSON(t, Default()); got != want || len(c.Notices) > 0 {
			t.Errorf("%q gives %s and %q, want %s", text, got, c.Notices, want)
		}
	}
}

func TestPrecedence(t *testing.T) {
	t.Parallel()
	const key = "MDEyMzQ1Njc4OTAxMjM0NTY3ODkwMTIzNDU2Nzg5MDE="
	run(t, []scenario{
		{name: "an empty --config", flags: map[string]string{"config": ""}, notices: list("--config is empty")},
		{
			name: "flags beat variables beat files", yaml: "clouddriver: {listen: ':1', log.level: warn, tasks.lease: 1s}",
			env: list("CLOUDDRIVER_LISTEN=:2", "CLOUDDRIVER_TASK_LEASE=2s"), flags: m{"listen": ":3"},
			want: m{"clouddriver.listen": ":3", "clouddriver.tasks.lease": "2s", "clouddriver.log.level": "warn"},
		},
		{
			name: "every variable", files: m{"other.yml": "clouddriver.tasks.drain: 0s"}, flags: m{"log-format": "text"},
			env: list("CLOUDDRIVER_KUBECONFIG=k", "CLOUDDRIVER_DATABASE=sqlite://d", "CLOUDDRIVER_LOG_LEVEL=DEBUG",
				"CLOUDDRIVER_LOG_FORMAT=json", "CLOUDDRIVER_ENCRYPTION_KEY="+key, "CLOUDDRIVER_LIMITS_HELD_POLLS=3"),
			want: m{
				"clouddriver.kubeconfig": "k", "clouddriver.database": "sqlite://d", "clouddriver.encryptionKey": key,
				"clouddriver.log": `{"format":"text","level":"debug"}`, "clouddriver.limits.heldPolls": "3",
			},
		},
		{name: "config by variable", env: list("CLOUDDRIVER_CONFIG=testdata/stock/clouddriver.yml"),
			want: m{"kubernetes.accounts.0.name": "managing", "clouddriver.listen": "127.0.0.1:7002"}, notices: list("redis.connection")},
		{name: "an empty variable is unset", yaml: "clouddriver.database: sqlite://a", env: list("CLOUDDRIVER_DATABASE="),
			want: m{"clouddriver.database": "sqlite://a"}},
		{name: "an empty database flag", flags: m{"database": ""}, wantErr: list("--database is empty")},
		{name: "a missing file", flags: m{"config": "testdata/absent.yml"}, wantErr: list("absent.yml")},
		{
			name: "Spring's JSON and Java's properties",
			env: list("SERVER_PORT=1", "SERVER_ADDRESS=a", `SPRING_APPLICATION_JSON={"server": {"port": 2, "address": "b"}}`,
				`JAVA_OPTS=-Xmx1g -Dserver.port=9 -Dserver.port=3 -Dkubernetes.v2.managedBySuffix="x y"`),
			want: m{"clouddriver.listen": "b:3", "kubernetes.v2.managedBySuffix": "x y"},
		},
		{name: "broken JSON", env: list(`SPRING_APPLICATION_JSON={"a": hunter2}`), wantErr: list("SPRING_APPLICATION_JSON")},
		{
			name: "what Kubernetes injects",
			env: list("CLOUDDRIVER_PORT=tcp://10.0.0.1:7002", "CLOUDDRIVER_SERVICE_HOST=10.0.0.1", "CLOUDDRIVER_SERVICE_PORT_HTTP=7002",
				"CLOUDDRIVER_PORT_7002_TCP_ADDR=10.0.0.1", "CLOUDDRIVER_DATABASE_PORT=tcp://10.0.0.2:3306", "CLOUDDRIVER_MYSQL=x",
				"KUBERNETES_PORT=tcp://10.0.0.3:443", "SERVER_PORT=tcp://10.0.0.4:80", "JENKINS=x", "_=/bin/x", "NOVALUE"),
			want: m{"clouddriver.listen": "127.0.0.1:7002", "clouddriver.database": "sqlite://clouddriver.db"},
		},
		{name: "a variable that its flag beats", flags: m{"config": ""}, env: list("CLOUDDRIVER_CONFIG=testdata/absent.yml")},
		{
			name: "the variables of other commands",
			env: list("CLOUDDRIVER_SERVER=https://a", "CLOUDDRIVER_USER=ada", "CLOUDDRIVER_FROM=sqlite://old.db",
				"CLOUDDRIVER_CA_FILE=ca.crt", "CLOUDDRIVER_CERT_FILE=ada.crt", "CLOUDDRIVER_KEY_FILE=ada.key"),
		},
		{name: "a misspelled variable", env: list("CLOUDDRIVER_DATABSE=hunter2"), notices: list("CLOUDDRIVER_DATABSE: no setting")},
	})
}

func TestRelaxedBinding(t *testing.T) {
	t.Parallel()
	run(t, []scenario{
		{
			name: "spellings", yaml: "Services: {FIAT.base-url: 'http://f', fiat: {legacy_fallback: 'Yes', read-timeout-ms: '1_000'}}",
			want: m{"services.fiat.baseUrl": "http://f", "services.fiat.legacyFallback": "true", "services.fiat.readTimeoutMs": "1000"},
		},
		{
			name: "indexes and commas", yaml: "kubernetes.accounts[0].name: 007\nkubernetes.accounts[0].namespaces: a, b\nkubernetes.accounts[1]: {name: no}",
			want: m{"kubernetes.accounts": `[{"name":"007","namespaces":["a","b"]},{"name":"no"}]`},
		},
		{
			name: "anchors", yaml: "global: &g {context: c, name: g}\nkubernetes.accounts: [{<<: *g, name: a}, *g]",
			want: m{"kubernetes.accounts": `[{"context":"c","name":"a"},{"context":"c","name":"g"}]`},
		},
		{
			name: "variables replace a list", yaml: "kubernetes.accounts: [{name: a, context: c}, {name: b}]",
			env: list("KUBERNETES_ACCOUNTS_0_NAME=e", "KUBERNETES_ACCOUNTS_0_KUBECONFIG_FILE=k", "KUBERNETES_ACCOUNTS_0_OMITKINDS_0=job",
				"KUBERNETES_ACCOUNTS_0_PERMISSIONS_READ=X,y"),
			want:    m{"kubernetes.accounts": `[{"kubeconfigFile":"k","name":"e","omitKinds":["job"],"permissions":{"READ":["x","y"]}}]`},
			notices: list("replaced as a whole"),
		},
		{name: "a variable cannot patch an entry", yaml: "kubernetes.accounts: [{name: a}]", env: list("KUBERNETES_ACCOUNTS_0_CONTEXT=c"),
			wantErr: list("KUBERNETES_ACCOUNTS_0_CONTEXT: kubernetes.accounts[0].name: is missing", "lists do not merge")},
		{name: "a gap", env: list("KUBERNETES_ACCOUNTS_1_NAME=a"), wantErr: list("no entry 0")},
		{name: "an empty list replaces", yaml: "kubernetes.accounts: [{name: a}]\n---\nkubernetes.accounts: []", want: m{"kubernetes.accounts": "[]"}},
		{name: "an empty list is not a missing one", yaml: "artifacts.http: {enabled: true, accounts: [{name: a, url-restrictions: {excludedDomains: [], rejectLocalhost: off}}]}",
			want: m{"artifacts.http.accounts.0.urlRestrictions": `{"excludedDomains":[],"rejectLocalhost":false}`}},
		{name: "sizes", yaml: "clouddriver.limits: {requestBytes: 2MiB, inFlightBytes: 3 kb, artifactBytes: 7}",
			want: m{"clouddriver.limits.requestBytes": "2097152", "clouddriver.limits.inFlightBytes": "3072", "clouddriver.limits.artifactBytes": "7"}},
		{name: "raw settings", yaml: "clouddriver.mappings: [{Kind: 'A${b:c}', a.b_c: [1, '2', null], a-b: true, aB: 2001-01-01}]",
			want: m{"clouddriver.mappings": `[{"Kind":"A${b:c}","a-b":true,"a.b_c":[1,"2",null],"aB":"2001-01-01"}]`}},
		{name: "raw settings in pieces", yaml: "clouddriver.stability[0].kind: A", wantErr: list("write each entry whole")},
		{
			name: "roles", yaml: "kubernetes.accounts: [{name: a, requiredGroupMembership: [old], permissions: {read: [' Dev ', dev, ''], WRITE: []}}," +
				"{name: b, requiredGroupMembership: [Old], permissions: {READ: [' ']}}]",
			want: m{"kubernetes.accounts": `[{"name":"a","permissions":{"READ":["dev"]}},{"name":"b","requiredGroupMembership":["old"]}]`},
		},
		{name: "go-clouddriver's defaults", yaml: "clouddriver.defaults: go-clouddriver\nservices.fiat.enabled: false",
			want: m{"kubernetes.artifactBinding.dockerImage": MatchNameOnly, "clouddriver.apply.fieldValidation": "Ignore"}},
		{name: "a setting beats those defaults", yaml: "clouddriver: {defaults: go-clouddriver, apply.fieldValidation: strict}",
			want: m{"clouddriver.apply.fieldValidation": "Strict"}, notices: list("Fiat is off")},
	})
}

func TestMistakesAreNamed(t *testing.T) {
	t.Parallel()
	var scenarios []scenario
	for text, want := range map[string]string{
		"clouddriver:\n  tasks:\n    leese: 1s":                       "given.yml:3: clouddriver.tasks.leese: unknown key; the nearest is clouddriver.tasks.lease",
		"clouddriver.tasks.lease: 15":                                 `"15" is not a duration`,
		"clouddriver.tasks.lease: 0s":                                 "given.yml:1: clouddriver.tasks.lease: must be more than zero",
		"clouddriver.limits.requestBytes: 9999999999999GiB":           "is not a size",
		"clouddriver.limits.objects: 1.5":                             "is not a whole number",
		"clouddriver.listen: 7002":                                    "not a host and a port",
		"clouddriver.listen: [a]":                                     "expected a single value",
		"clouddriver.log: debug":                                      "expected keys and values",
		"clouddriver.log.level: loud":                                 "not one of debug",
		"clouddriver.encryptionKey: hunter2":                          "32 bytes",
		"clouddriver.database: mysql://u:hunter2@h":                   "no database name",
		"clouddriver.database: mysql://u:hunter2%@h/d":                "percent-encode",
		"clouddriver.database: postgres://u:hunter2@h/d":              "unknown scheme",
		"clouddriver.migrationDatabase: mysql://u@h/d":                "must both be MySQL",
		"clouddriver.tls.certFile: a":                                 "both certFile and keyFile",
		"services.fiat.enabled: ture":                                 "not true or false",
		"services.fiat.enabled: true":                                 "services.fiat.baseUrl: needs",
		"kubernetes.accounts: {name: a}":                              "expected a list",
		"kubernetes.accounts: a":                                      "expected a list",
		"kubernetes.accounts: [{name: a}, {name: a}]":                 "earlier account",
		"kubernetes.accounts: [{name: a, permissions: [dev]}]":        "expected keys and values",
		"kubernetes.accounts: [{name: a, permissions: {WRTIE: dev}}]": `"WRTIE" is not one of`,
		"kubernetes.accounts: [{name: a, kinds: a, omitKinds: b}]":    "along with omitKinds",
		"kubernetes.accounts: [{name: a, refuseImageTags: latest}]":   "not one of hash, floating",
		"kubernetes: {}\nkubernetes: {enabled: true}":                 "given.yml:2: the key kubernetes has another value on line 1",
		"services.fiat.baseUrl: a\nservices: {fiat.base-url: b}":      "has another value at",
		"a:\n\tb: c":              "line 2 is indented with a tab",
		"```yaml\na: b":           "line 1 is a Markdown fence",
		"a:\n  b:\u00a0c\n  d: e": "line 2 has a no-break space",
		"services.fiat:\n\u00a0\u00a0enabled: true": "given.yml:2: the key is indented with a no-break space",
		"- a":                              "expected keys and values",
		"a: [":                             "given.yml",
		"a: {{ .Values.a }}":               "template",
		"a: &a [*a]":                       "too large",
		"a: &a {<<: *a}":                   "too large",
		strings.Repeat("a.", 200) + "a: b": "too large",
		"a: caf\xe9":                       "given.yml:1: this is not UTF-8",
	} {
		scenarios = append(scenarios, scenario{name: want, yaml: text, wantErr: list(want)})
	}
	aliases := "a: &a [x, x, x, x, x, x, x, x, x]\n"
	for _, name := range "bcdefghi" {
		aliases += string(name) + ": &" + string(name) + " [" + strings.Repeat("*"+string(name-1)+",", 9) + "]\n"
	}
	run(t, append(scenarios,
		scenario{name: "aliases", yaml: aliases, wantErr: list("too large")},
		scenario{name: "size", yaml: strings.Repeat("#", textfile.MaxFileBytes+1), wantErr: list("larger than 16 MiB")},
	))
}

func TestASpaceAroundAnAccountsNameIsKeptWithAWarning(t *testing.T) {
	t.Parallel()
	c, err := scenario{yaml: "kubernetes.accounts:\n- name: a\n- name: 'prod '"}.load(t)
	if err != nil {
		t.Fatal(err)
	}
	const want = "given.yml:3: kubernetes.accounts[1].name: has space around it"
	if c.Kubernetes.Accounts[1].Name != "prod " || len(c.Warnings) != 1 || !strings.Contains(c.Warnings[0], want) {
		t.Errorf("got %v and %q", c.Kubernetes.Accounts, c.Warnings)
	}
}

func TestPlaceholders(t *testing.T) {
	t.Parallel()
	const path = "kubernetes.v2.managedBySuffix"
	const others = "\nglobal: {a: one, b: a, blank: '', loop: '${global.loop}', list: [x]}"
	var scenarios []scenario
	for text, want := range map[string]string{
		"${global.a}-${GLOBAL.A}":        "one-one",
		"${global.${global.b}}":          "one",
		"${global.list[0]}":              "x",
		"${nope:redis://h:6379}":         "redis://h:6379",
		"${nope:${neither:${global.a}}}": "one",
		`${nope:{"a":1}}`:                `{"a":1}`,
		"${global.blank:x}${EMPTY:x}.":   ".",
		"${SOME_NAME}${some.name}":       "vv",
		"${user.home}/.kube":             "/home/u/.kube",
		`\${global.a} ${`:                "${global.a} ${",
	} {
		scenarios = append(scenarios, scenario{
			name: text, yaml: path + ": '" + text + "'" + others, env: list("SOME_NAME=v", "EMPTY=", "HOME=/home/u"), want: m{path: want},
		})
	}
	doubling := path + ": ${global.z}\nglobal:\n  a: ''\n"
	for name := 'b'; name <= 'z'; name++ {
		doubling += "  " + string(name) + ": " + strings.Repeat("${global."+string(name-1)+"}", 2) + "\n"
	}
	run(t, append(scenarios,
		scenario{name: "unresolved", yaml: path + ": ${nope}", want: m{path: "${nope}"}, notices: list("nothing sets")},
		scenario{name: "circle", yaml: path + ": ${global.loop}" + others, wantErr: list("circle")},
		scenario{name: "doubling", yaml: doubling, wantErr: list("more than 1000")},
	))
}

func FuzzBinding(f *testing.F) {
	f.Add("kubernetes.accounts[0]: &a {name: '${a.b:c}', permissions: {READ: [x]}}\nclouddriver.mappings: [{<<: *a}]")
	f.Add("a.b=\\u00e9\\\n c\n#---\nspring.profiles=a & !(b | c)")
	f.Fuzz(func(t *testing.T, text string) {
		trees, _ := parseYAML("f", []byte(text))
		properties, _ := parseProperties("f", []byte(text))
		root := key{nodes: append(trees, properties...)}
		files := newFileSet(newEnvironment(nil), root.nodes)
		_, _ = files.active(root)
		b, _ := files.binder()
		c := read[Config](b, root)
		b.reportUnread(root)
		_ = c.Validate()
		_, _ = c.MaskedYAML()
		if _, _, err := DecodeAccount([]byte(text)); err == nil && !strings.Contains(text, "{") {
			t.Error("took an account that is not an object")
		}
	})
}

func TestDecodeAccount(t *testing.T) {
	t.Parallel()
	account, notices, err := DecodeAccount([]byte(`{"type": "kubernetes", "Name": "a\ud83d\ude00", "omit-namespaces": "x,y", "context": "${HOME}",
		"kubeconfigFile": "encrypted:noop!v:k", "cacheThreads": "2", "permissions": {"READ": [" Dev"], "WRITE": null}, "kind": ["job"],
		"customResources": [{"kubernetesKind": "A", "deployPriority": 10}], "providerVersion": "v2"}`))
	if err != nil {
		t.Fatal(err)
	}
	const want = `{"name":"a😀","kubeconfigFile":"encrypted:noop!v:k","context":"${HOME}","omitNamespaces":["x","y"],` +
		`"customResources":[{"kubernetesKind":"A","deployPriority":"10"}],"permissions":{"READ":["dev"]},"cacheThreads":2}`
	if got := toJSON(t, account); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	if len(notices) != 1 || !strings.HasSuffix(notices[0], "here: kind (is kinds meant?)") {
		t.Errorf("notices are %q", notices)
	}
	for text, want := range map[string]string{
		`name: a`: "JSON object", `null`: "JSON object", `{"name": "a"} {}`: "JSON object", `{}`: "name: is missing",
		`{"name": "a", "NAME": "b"}`:                   "another value",
		`{"name": "a", "serviceAccount": "maybe"}`:     `serviceAccount: "maybe" is not true or false`,
		`{"name": "a", "oAuthServiceAccount": "/key"}`: "not supported",
	} {
		if _, _, err := DecodeAccount([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gives %v, want %q", text, err, want)
		}
	}
}
