package config

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"sync"

	"go.yaml.in/yaml/v3"

	"github.com/clouddriver/clouddriver/internal/textfile"
	"github.com/clouddriver/clouddriver/internal/yamlfile"
)

// SecretRef names one object in a secret store.
type SecretRef struct {
	// Engine is k8s, s3 or gcs.
	Engine string

	// These name a key of a Kubernetes Secret. No Namespace means the pod's.
	Namespace, Name, Key string

	// These name an object in S3 or GCS.
	Bucket, Object string
	// Region and PathStyle are for S3 alone.
	Region    string
	PathStyle bool
	// Endpoint, when set, replaces the provider's own address.
	Endpoint string
}

// reference matches Spinnaker's secret references, and Spring Cloud Config's.
// As in Java, "encrypted:" with no parameter is plain text.
var reference = regexp.MustCompile(`^(encrypted(File)?:[^!]+!.|(boot-)?secret://|configserver:|\{cipher\})`)

// IsReference reports whether text names a secret instead of being a value.
func IsReference(text string) bool { return reference.MatchString(text) }

// Reveal fetches a secret reference that an account sent over the API holds.
func (c *Config) Reveal(ctx context.Context, reference string) (string, error) {
	if c.reveal == nil {
		return "", errors.New("secret references are resolved only in the service's own settings")
	}
	return c.reveal(ctx, reference)
}

// engines holds the parameters of each engine.
var engines = map[string]struct{ required, optional []string }{
	"noop": {[]string{"v"}, nil},
	"k8s":  {[]string{"n", "k"}, []string{"ns"}},
	"s3":   {[]string{"r", "b", "f"}, []string{"k"}},
	"gcs":  {[]string{"b", "f"}, []string{"k"}},
}

// parseReference never quotes a parameter, which for noop is the secret.
func parseReference(text string) (engine string, params map[string]string, err error) {
	scheme, rest, _ := strings.Cut(text, ":")
	if strings.HasPrefix(text, "{cipher}") || scheme == "configserver" {
		return "", nil, errors.New(noCloudConfig)
	}
	if !strings.HasPrefix(scheme, "encrypted") {
		return "", nil, fmt.Errorf("%s:// references are not supported; use encrypted:k8s, encrypted:s3 or encrypted:gcs", scheme)
	}
	parts := strings.Split(strings.TrimRight(rest, "\r\n"), "!")
	engine, params = parts[0], map[string]string{}
	spec, known := engines[engine]
	if !known {
		return "", nil, fmt.Errorf("the secret engine %q is not supported; use k8s, s3, gcs or noop, or a ${VARIABLE}", engine)
	}
	allowed := slices.Concat(spec.required, spec.optional)
	for _, part := range parts[1:] {
		name, value, ok := strings.Cut(part, ":")
		if !ok || !slices.Contains(allowed, name) {
			return "", nil, fmt.Errorf("a %s secret reference takes only the parameters %s, each as !name:value",
				engine, strings.Join(allowed, ", "))
		}
		if _, repeated := params[name]; repeated {
			return "", nil, fmt.Errorf("the secret reference repeats the parameter %s", name)
		}
		params[name] = value
	}
	for _, name := range spec.required {
		if params[name] == "" {
			return "", nil, fmt.Errorf("a %s secret reference needs the parameter %s", engine, name)
		}
	}
	return engine, params, nil
}

// secretStore fetches each object once for one Load, however many keys are
// picked from it and whether or not it can be had.
type secretStore struct {
	binder  *binder
	root    key
	fetch   func(context.Context, SecretRef) ([]byte, error)
	fetched map[SecretRef]fetched
	// busy guards against an engine's settings being references to that engine.
	busy bool
}

// secretName stands for a file's name in errors about a secret's text.
const secretName = "the secret"

type fetched struct {
	data []byte
	err  error
}

func (s *secretStore) reveal(ctx context.Context, text string) (string, error) {
	engine, params, err := parseReference(text)
	switch {
	case err != nil:
		return "", err
	case engine == "noop":
		return params["v"], nil
	case s.fetch == nil:
		return "", fmt.Errorf("%s secret references cannot be resolved here", engine)
	case s.busy:
		return "", errors.New("the settings of a secret engine cannot come from a secret store")
	}
	ref, err := s.locate(engine, params)
	if err != nil {
		return "", err
	}
	result, known := s.fetched[ref]
	if !known {
		result.data, result.err = s.fetch(ctx, ref)
		s.fetched[ref] = result
	}
	if result.err != nil {
		return "", result.err
	}
	contents, err := textfile.Decode(secretName, result.data)
	if err != nil || engine == "k8s" || params["k"] == "" {
		return string(contents), err
	}
	return pick(contents, params["k"])
}

// detached returns a reveal for use after Load. It remembers nothing.
func (s *secretStore) detached(r resolver) func(context.Context, string) (string, error) {
	var settings sync.Mutex
	return func(ctx context.Context, text string) (string, error) {
		// Reading a setting marks it as read, so only the fetch is concurrent.
		settings.Lock()
		defer settings.Unlock()
		once := secretStore{binder: newBinder(r), root: r.root, fetched: map[SecretRef]fetched{}}
		if s.fetch != nil {
			once.fetch = func(ctx context.Context, ref SecretRef) ([]byte, error) {
				settings.Unlock()
				defer settings.Lock()
				return s.fetch(ctx, ref)
			}
		}
		return once.reveal(ctx, text)
	}
}

func (s *secretStore) locate(engine string, params map[string]string) (SecretRef, error) {
	s.busy = true
	defer func() { s.busy = false }()
	failures := s.binder.failures
	ref := SecretRef{Engine: engine, Bucket: params["b"], Object: params["f"], Region: params["r"]}
	switch settings := s.root.at("secrets." + engine); {
	case engine == "k8s":
		if enabled := s.root.at("spinnaker.secrets.kubernetes.enabled"); enabled.given() && !read[bool](s.binder, enabled) {
			return ref, errors.New("spinnaker.secrets.kubernetes.enabled is false")
		}
		ref.Namespace, ref.Name, ref.Key = params["ns"], strings.ToLower(params["n"]), params["k"]
	case !settings.child("enabled").given() || read[bool](s.binder, settings.child("enabled")):
		ref.Endpoint = s.binder.text(settings.child("endpointUrl"))
		ref.PathStyle = read[bool](s.binder, settings.child("pathStyleAccessEnabled"))
	}
	// Going on would ask the provider's own address, which was not meant.
	if s.binder.failures > failures {
		return ref, fmt.Errorf("the settings of the %s secret engine are wrong", engine)
	}
	return ref, nil
}

// pick returns the value at a dotted path in a YAML object.
func pick(text []byte, dotted string) (string, error) {
	tops, err := yamlfile.Parse(secretName, text, fileLimits)
	if err != nil {
		return "", fmt.Errorf("read the key %s: %w", dotted, err)
	}
	if len(tops) == 0 {
		return "", fmt.Errorf("the secret object is empty, so it has no key %s", dotted)
	}
	y := tops[0]
	for name := range strings.SplitSeq(dotted, ".") {
		if y = yamlfile.Lookup(y, name); y == nil {
			return "", fmt.Errorf("the secret object has no key %s", dotted)
		}
	}
	if y.Kind != yaml.ScalarNode || y.ShortTag() == "!!null" {
		return "", fmt.Errorf("the key %s of the secret object is not a single value", dotted)
	}
	return y.Value, nil
}

// inlineFields says which settings can take the contents of a file instead.
var inlineFields = map[string][]string{
	"kubeconfigFile":       {"kubeconfigContents"},
	"tokenFile":            {"token"},
	"passwordFile":         {"password"},
	"usernamePasswordFile": {"username", "password"},
}

// bindInline binds a field that names a file. If a secret reference stands for
// the file, its contents go to the inline fields, so that none need be written.
func (b *binder) bindInline(parent key, f field, siblings []field) {
	k := parent.child(f.name)
	value := b.value(k)
	if !value.contents {
		b.bind(k, f.value)
		return
	}
	parts, targets := []string{value.text}, inlineFields[f.name]
	if f.name != "kubeconfigFile" {
		parts = strings.SplitN(strings.NewReplacer("\r", "", "\n", "").Replace(value.text), ":", len(targets))
	}
	// An empty kubeconfig would otherwise mean this pod's own identity.
	if len(parts) < len(targets) || strings.TrimSpace(value.text) == "" {
		b.fail(k, "the secret does not hold %s", strings.Join(targets, ":"))
		return
	}
	delete(b.secrets, k.path)
	for _, sibling := range siblings {
		if i := slices.Index(targets, sibling.name); i >= 0 {
			sibling.value.Set(reflect.ValueOf(parts[i]))
			b.secrets[childPath(parent.path, sibling.name)] = true
		}
	}
}

// asFile returns the name of a file that holds a setting's text.
func (b *binder) asFile(k key, contents string) string {
	path, err := secretFile(contents)
	if err != nil {
		b.fail(k, "keep its contents in a file: %w", err)
	}
	return path
}
