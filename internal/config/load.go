package config

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"strings"
)

// Sources are what Load reads.
type Sources struct {
	// Flags holds only the flags that were given: listen, kubeconfig, database,
	// config, read-only, task-lease, log-level and log-format.
	Flags map[string]string
	// Environ is as os.Environ returns it. Load reads no other environment.
	Environ []string
	// Secrets fetches what secret references name; package secretref provides
	// it. Nil allows only the noop engine.
	Secrets func(context.Context, SecretRef) ([]byte, error)
}

// Load reads and validates the settings. Flags beat variables, which beat
// files. Each call reads everything again, secret references included.
func Load(ctx context.Context, s Sources) (*Config, error) {
	env := newEnvironment(s.Environ)
	above, err := overrides(env, s.Flags)
	if err != nil {
		return nil, err
	}
	// The variable is read even if the flag beats it, or it would be called unknown.
	location := env.get("CLOUDDRIVER_CONFIG")
	if flagged, ok := s.Flags["config"]; ok {
		location = flagged
	}
	files := newFileSet(env, above)
	written, err := files.load(location)
	if err != nil {
		return nil, err
	}

	c := Default()
	l := loader{config: &c, env: env, files: files}
	l.root.nodes = append(append([]*node{implied(env)}, written...), above...)
	secrets := secretStore{binder: &l.binder, root: l.root, fetch: s.Secrets, fetched: map[SecretRef]fetched{}}
	r := resolver{root: l.root, env: env, reveal: func(text string) (string, error) { return secrets.reveal(ctx, text) }}
	l.binder = *newBinder(r)
	l.notices = files.notices
	if flagged, ok := s.Flags["config"]; ok && flagged == "" && env.get("CLOUDDRIVER_CONFIG") == "" {
		l.notices = append(l.notices, "--config is empty, as if it had not been given; is a shell variable unset?")
	}
	l.run()
	c.Files, c.Notices, c.secrets = files.read, l.notices, l.secrets
	// Validation would only repeat a failure to read, in other words.
	if err := cmp.Or(errors.Join(l.errs...), l.explain(c.Validate())); err != nil {
		return nil, err
	}
	if c.Service.Accounts.DangerouslyAllowLocalCredentials {
		c.reveal = secrets.detached(resolver{root: l.root, env: env})
	}
	return &c, nil
}

// loader holds one call of Load.
type loader struct {
	binder
	config *Config
	root   key
	env    *environment
	files  *fileSet
}

func (l *loader) run() {
	c := l.config
	if canonical(l.text(l.root.at("clouddriver.defaults"))) == canonical(DefaultsGoClouddriver) {
		c.Kubernetes.ArtifactBinding.DockerImage = MatchNameOnly
		c.Service.Apply.FieldValidation = "Ignore"
	}
	c.Services.Front50.Enabled = l.root.at("services.front50.baseUrl").given()
	l.bind(l.root, reflect.ValueOf(c).Elem())

	c.Service.Auth.TrustedProxies.given = len(l.root.at("clouddriver.auth.trustedProxies").names()) > 0
	l.listen()
	l.serverTLS()
	l.database()
	l.goClouddriver()
	l.security()
	l.unsupported()
	l.warnOfTemporaryDatabase()
	l.warnOfWeakAuth()
	l.warnOfPaddedNames()
	c.PodNamespace = l.podNamespace()
	l.reportUnread(l.root)
	l.reportUnreadVariables()
	c.normalize()
}

// explain puts before each problem the source of the key that it is about, and
// keeps back its details if a secret is among them.
func (l *loader) explain(err error) error {
	joined, ok := err.(interface{ Unwrap() []error })
	if !ok {
		return err
	}
	var explained []error
	for _, problem := range joined.Unwrap() {
		path, detail, _ := strings.Cut(problem.Error(), ": ")
		if l.secrets[path] && strings.Contains(detail, `"`) {
			detail = "the secret is not valid here"
		}
		explained = append(explained, fmt.Errorf("%s: %s", l.source(path), detail))
	}
	return errors.Join(explained...)
}

// source returns the key at a path, or the list entry that lacks it.
func (l *loader) source(path string) key {
	k := l.root
	for _, name := range splitKey(path) {
		entry := strings.HasSuffix(k.path, "]")
		if entry {
			// Only the highest source of a list counts.
			k.nodes = k.nodes[max(len(k.nodes)-1, 0):]
		}
		child := k.child(name)
		if entry && len(child.nodes) == 0 {
			child.nodes = k.nodes
		}
		k = child
	}
	return k
}

// normalize gives each value the one spelling that the rest of the service knows.
func (c *Config) normalize() {
	respell(&c.Service.Defaults, DefaultsSpinnaker, DefaultsGoClouddriver)
	respell(&c.Service.Log.Level, logLevels...)
	respell(&c.Service.Log.Format, logFormats...)
	respell(&c.Service.Apply.FieldValidation, fieldValidations...)
	respell(&c.Service.Auth.ClientCertificates.UserField, certificateFields...)
	respell(&c.Kubernetes.ArtifactBinding.DockerImage, MatchNameAndTag, MatchNameOnly)
	for i := range c.Kubernetes.Accounts {
		c.Kubernetes.Accounts[i].normalize()
	}
	for i := range c.DockerRegistry.Accounts {
		a := &c.DockerRegistry.Accounts[i]
		a.Permissions, a.RequiredGroupMembership = NormalRoles(a.Permissions, a.RequiredGroupMembership)
	}
}

func respell(value *string, spellings ...string) {
	for _, spelling := range spellings {
		if canonical(*value) == canonical(spelling) {
			*value = spelling
		}
	}
}
