package config

import (
	"encoding/binary"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/google/go-cmp/cmp"
)

func TestStockInstall(t *testing.T) {
	t.Parallel()
	s := scenario{
		name: "settings", flags: m{"config": "testdata/stock"},
		env: list("SPRING_PROFILES_ACTIVE=local", "JAVA_OPTS=-XX:MaxRAMPercentage=75", "CLOUDDRIVER_MYSQL=p@ss/word"),
		want: m{
			"clouddriver.listen":            "0.0.0.0:7002",
			"clouddriver.database":          "mysql://clouddriver_service:p%40ss%2Fword@mysql:3306/clouddriver?tls=preferred",
			"clouddriver.migrationDatabase": "mysql://clouddriver_migrate:p%40ss%2Fword@mysql:3306/clouddriver?tls=preferred",
			"kubernetes.accounts":           `[{"cacheThreads":1,"name":"managing","omitNamespaces":["kube-system"],"onlySpinnakerManaged":true}]`,
			"services.front50":              `{"baseUrl":"http://front50:8080","enabled":true}`,
			"services.fiat.enabled":         "false",
		},
		notices: list("no effect here: sql.cache, sql.scheduler"),
	}
	run(t, []scenario{s})
	c, err := s.load(t)
	if err != nil {
		t.Fatal(err)
	}
	var want []string
	for _, name := range list("", "spinnaker.yml", "mysql", "mysql/clouddriver.yml", "clouddriver.yml", "spinnaker-local.yml", "clouddriver-local.yml") {
		want = append(want, filepath.Join("testdata/stock", name))
	}
	if diff := cmp.Diff(want, c.Files); diff != "" {
		t.Error(diff)
	}
}

func TestLaterFilesWin(t *testing.T) {
	t.Parallel()
	order := list("spinnaker.yml", "a/clouddriver.yml", "b/spinnaker.yml", "a/clouddriver-local.yml", "clouddriver.yaml", "clouddriver.yml",
		"clouddriver.properties", "clouddriver-composite.yml", "clouddriver-test.yml", "spinnaker-local.yml", "clouddriver-local.yml")
	var scenarios []scenario
	for last := range order {
		files := m{"..data/clouddriver.yml": "[", "clouddriver-other.yml": "[", "orca.yml": "["}
		for i, name := range order[:last+1] {
			files[name] = "server.port: " + strconv.Itoa(i)
		}
		files["spinnaker.yml"] += "\nspring.config.import: optional:file:/opt/spinnaker/config/*/"
		scenarios = append(scenarios, scenario{name: order[last], files: files, want: m{"clouddriver.listen": "0.0.0.0:" + strconv.Itoa(last)}})
	}
	run(t, scenarios)
}

func TestProfilesAndImports(t *testing.T) {
	t.Parallel()
	port := func(n string) m { return m{"clouddriver.listen": "0.0.0.0:" + n} }
	scenarios := []scenario{
		{name: "an empty folder", files: m{}, want: port("7002")},
		{name: "the variable replaces the default profiles", env: list("SPRING_PROFILES_ACTIVE=b, a"), want: port("1"),
			files: m{"clouddriver-a.yml": "server.port: 1", "clouddriver-b.yml": "server.port: 2", "clouddriver-local.yml": "["}},
		{name: "a file names profiles", want: port("1"),
			files: m{"spinnaker.yml": "spring.profiles: {active: a, group.a: [b]}", "clouddriver-b.yml": "server.port: 1"}},
		{name: "an import beats its importer", want: port("2"),
			files: m{"clouddriver.yml": "server.port: 1\nspring.config.import: ['${NAME:x}.yml', 'optional:absent.yml']", "x.yml": "server.port: 2"}},
		{name: "imports in a circle", want: port("2"),
			files: m{"clouddriver.yml": "spring.config.import: file:$DIR/x.yml", "x.yml": "server.port: 2\nspring.config.import: clouddriver.yml"}},
		{name: "a location by variable", files: m{"x/clouddriver.yml": "server.port: 2"}, env: list("SPRING_CONFIG_ADDITIONAL_LOCATION=$DIR/x/"), want: port("2")},
		{name: "a missing import", yaml: "spring.config.import: absent.yml", wantErr: list("given.yml:1: spring.config.import", "absent.yml does not exist")},
		{name: "another kind of import", yaml: "spring.config.import: optional:vault://x", wantErr: list("vault: imports are not supported")},
		{name: "a bad gate", yaml: "spring.profiles: a & b | c", wantErr: list("not a profile expression")},
		{name: "another platform", files: m{"clouddriver.yml": "spring.config.activate.on-cloud-platform: kubernetes\nserver.port: 1"}, want: port("7002")},
		{
			name: "properties", want: m{"kubernetes.accounts": `[{"context":"é:=x","name":"ab"}]`},
			files: m{"clouddriver.properties": "! note\nkubernetes.accounts[0].name = a\\\n   b\nkubernetes.accounts[0].context:\\u00e9\\:=x\n" +
				"#---\nspring.profiles=other\nkubernetes.accounts="},
		},
	}
	for gate, active := range map[string]bool{
		"local": true, "other": false, "other | local": true, "other, local": true, "[other, local]": true,
		"'!local'": false, "local & test": true, "local & !(test | other)": false,
	} {
		want := port("1")
		if active {
			want = port("2")
		}
		for _, key := range list("spring.config.activate.on-profile", "spring.profiles") {
			scenarios = append(scenarios, scenario{
				name: key + " " + gate, files: m{"clouddriver.yml": "server.port: 1\n---\n" + key + ": " + gate + "\nserver.port: 2"}, want: want,
			})
		}
	}
	run(t, scenarios)
}

func TestEncodingsReadAlike(t *testing.T) {
	t.Parallel()
	data, err := os.ReadFile("testdata/stock/clouddriver.yml")
	if err != nil {
		t.Fatal(err)
	}
	text := strings.ReplaceAll(string(data), "managing", "gérant😀")
	wide := func(order binary.AppendByteOrder, text string) string {
		var out []byte
		for _, unit := range utf16.Encode([]rune(text)) {
			out = order.AppendUint16(out, unit)
		}
		return string(out)
	}
	var scenarios []scenario
	for name, variant := range map[string]string{
		"mark":     "\uFEFF" + text,
		"CRLF":     strings.ReplaceAll(text, "\n", "\r\n"),
		"CR":       strings.ReplaceAll(text, "\n", "\r"),
		"UTF-16LE": wide(binary.LittleEndian, "\uFEFF"+text),
		"UTF-16BE": wide(binary.BigEndian, "\uFEFF"+text),
		"JSON":     "{\n\t\"redis\": {\"connection\": \"x\"},\n\t\"kubernetes\": {\"accounts\": [{\"name\": \"g\\u00e9rant\\ud83d\\ude00\"}]}\n}",
	} {
		scenarios = append(scenarios, scenario{name: name, yaml: variant, want: m{"kubernetes.accounts.0.name": "gérant😀"}, notices: list("redis.connection")})
	}
	for _, end := range list("\n", "\r\n", "\r") {
		scenarios = append(scenarios, scenario{
			name: "properties", want: m{"kubernetes.accounts": `[{"context":"😀","name":"ab"}]`},
			files: m{"clouddriver.properties": strings.ReplaceAll(
				"kubernetes.accounts[0].name=a\\\n b\nkubernetes.accounts[0].context=\\ud83d\\ude00\n", "\n", end)},
		})
	}
	scenarios = append(scenarios,
		scenario{name: "joined", yaml: "\uFEFF# first\n\uFEFF" + text, wantErr: list("given.yml:2: ", "byte order mark")},
		scenario{name: "UTF-16 with no mark", yaml: wide(binary.LittleEndian, text), wantErr: list("given.yml:1: ", "UTF-16")},
		scenario{name: "CRLF twice", files: m{"clouddriver.properties": "a=b\\\r\r\nc"}, wantErr: list("properties:1: ", "CR CR LF")},
		scenario{name: "half a pair", files: m{"clouddriver.properties": "\na=\\ud83d"}, wantErr: list("properties:2: ", "surrogate")},
		scenario{name: "half a pair in JSON", env: list(`SPRING_APPLICATION_JSON={"a": "\ud83d"}`), wantErr: list("UTF-8")},
	)
	run(t, scenarios)
}
