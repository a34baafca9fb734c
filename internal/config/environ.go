package config

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// environment holds the variables, and remembers which were asked for by name.
type environment struct {
	values map[string]string
	asked  map[string]bool
}

func newEnvironment(environ []string) *environment {
	e := &environment{values: map[string]string{}, asked: map[string]bool{}}
	for _, entry := range environ {
		if name, value, ok := strings.Cut(entry, "="); ok {
			e.values[name] = value
		}
	}
	return e
}

func (e *environment) lookup(name string) (string, bool) {
	e.asked[name] = true
	value, ok := e.values[name]
	return value, ok
}

func (e *environment) get(name string) string {
	value, _ := e.lookup(name)
	return value
}

var flagKeys = map[string]string{
	"listen":     "clouddriver.listen",
	"read-only":  "clouddriver.readOnly",
	"kubeconfig": "clouddriver.kubeconfig",
	"database":   "clouddriver.database",
	"task-lease": "clouddriver.tasks.lease",
	"log-level":  "clouddriver.log.level",
	"log-format": "clouddriver.log.format",
}

// aliases are the variables that are not spelled as their keys are. All but
// the first are go-clouddriver's.
var aliases = map[string]string{
	"CLOUDDRIVER_TASK_LEASE":   "clouddriver.tasks.lease",
	"ARCADE_URL":               "clouddriver.arcade.url",
	"ARCADE_API_KEY":           "clouddriver.arcade.apiKey",
	"CUSTOM_KINDS_CONFIG_PATH": "clouddriver.customKindsFile",
	"FIAT_URL":                 "services.fiat.baseUrl",
	"FRONT50_URL":              "services.front50.baseUrl",
}

// otherVariables are no settings, and no mistakes. The stock install sets the
// first whether or not a file uses it, and commands other than serve read the rest.
var otherVariables = []string{
	"CLOUDDRIVER_MYSQL", "CLOUDDRIVER_FROM", "CLOUDDRIVER_SERVER", "CLOUDDRIVER_USER",
	"CLOUDDRIVER_TOKEN", "CLOUDDRIVER_TOKEN_FILE",
	"CLOUDDRIVER_CA_FILE", "CLOUDDRIVER_CERT_FILE", "CLOUDDRIVER_KEY_FILE",
}

// implied returns the settings that any other source beats.
func implied(env *environment) *node {
	tree := &node{variable: true}
	// go-clouddriver has no switch for Fiat, so its users never set one.
	if env.values["FIAT_URL"] != "" {
		tree.put("FIAT_URL", "services.fiat.enabled", "true")
	}
	// Java provides this one for placeholders.
	if home := env.values["HOME"]; home != "" {
		tree.put("HOME", "user.home", home)
	}
	return tree
}

// overrides returns the sources that beat files, in rising precedence.
func overrides(env *environment, flags map[string]string) ([]*node, error) {
	aliased := &node{variable: true}
	for name, path := range aliases {
		if value := env.get(name); value != "" {
			aliased.put(name, path, value)
		}
	}
	trees := []*node{aliased, variableTree(env)}
	if text := env.get("SPRING_APPLICATION_JSON"); strings.TrimSpace(text) != "" {
		tree, err := parseJSON("SPRING_APPLICATION_JSON", []byte(text))
		if err != nil {
			return nil, fmt.Errorf("SPRING_APPLICATION_JSON: %w", err)
		}
		trees = append(trees, tree)
	}
	for _, name := range []string{"JAVA_TOOL_OPTIONS", "JAVA_OPTS", "CLOUDDRIVER_OPTS"} {
		trees = append(trees, systemProperties(name, env.get(name)))
	}

	given := &node{}
	for name, value := range flags {
		switch path, known := flagKeys[name]; {
		case name == "database" && value == "":
			// Most likely an unset shell variable, which must not mean SQLite.
			return nil, errors.New("--database is empty")
		case known:
			given.put("--"+name, path, value)
		case name != "config":
			return nil, fmt.Errorf("--%s is not a setting", name)
		}
	}
	return append(trees, given), nil
}

// serviceLink matches what Kubernetes adds for each Service in the namespace.
// With a Service named "server", SERVER_PORT is one.
var serviceLink = regexp.MustCompile(`^\w+_(PORT=(tcp|udp|sctp)://|PORT_\d+_(TCP|UDP|SCTP)|SERVICE_(HOST=|PORT))`)

func variableTree(env *environment) *node {
	tree := &node{variable: true}
	for _, name := range slices.Sorted(maps.Keys(env.values)) {
		value := env.values[name]
		if value == "" || serviceLink.MatchString(name+"="+value) {
			continue
		}
		tree.descend(name, splitKey(strings.ReplaceAll(name, "_", "."))...).set(name, value)
	}
	return tree
}

var shellWord = regexp.MustCompile(`(?:"[^"]*"|'[^']*'|\S)+`)
var quoted = regexp.MustCompile(`"([^"]*)"|'([^']*)'`)

// systemProperties picks -Dkey=value out of options meant for Java.
func systemProperties(origin, options string) *node {
	tree := &node{origin: origin}
	for _, word := range shellWord.FindAllString(options, -1) {
		if property, ok := strings.CutPrefix(quoted.ReplaceAllString(word, "$1$2"), "-D"); ok {
			name, value, _ := strings.Cut(property, "=")
			tree.replace(origin, name, value)
		}
	}
	return tree
}

// reportUnreadVariables names the variables that look like ours and are not.
// That is no error, because anyone may name a variable so.
func (l *loader) reportUnreadVariables() {
	var walk func(n *node)
	walk = func(n *node) {
		if n.hasValue && !n.visited && !l.env.asked[n.origin] && !slices.Contains(otherVariables, n.origin) {
			l.notices = append(l.notices, n.origin+": no setting has this name, so the variable is ignored")
		}
		for _, child := range n.children {
			walk(child)
		}
	}
	for _, section := range []string{"clouddriver", "kubernetes.accounts"} {
		for _, n := range l.root.at(section).nodes {
			if n.variable && !n.handled {
				walk(n)
			}
		}
	}
}
