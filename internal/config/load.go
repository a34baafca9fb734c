package config

import (
	"cmp"
	"context"
	"errors"
	"os"
	"reflect"
	"strings"
)

// Sources are what Load reads.
type Sources struct {
	// Flags holds only the flags that were given: listen, kubeconfig, database,
	// config, task-lease, log-level and log-format.
	Flags map[string]string
	// Environ is as os.Environ returns it. Load reads no other environment.
	Environ []string
	// Secrets fetches what secret references name. Nil allows only noop.
	Secrets func(context.Context, SecretRef) ([]byte, error)
}

// SecretRef names an object in a secret store.
type SecretRef struct {
	// Engine is k8s, s3 or gcs.
	Engine string
}

var flagKeys = map[string]string{
	"listen": "clouddriver.listen", "kubeconfig": "clouddriver.kubeconfig", "database": "clouddriver.database",
	"task-lease": "clouddriver.tasks.lease", "log-level": "clouddriver.log.level", "log-format": "clouddriver.log.format",
}

// Load reads and validates the settings. Flags beat variables, which beat files.
func Load(_ context.Context, s Sources) (*Config, error) {
	c := Default()
	variables, flags, env := &node{variable: true}, &node{}, map[string]string{}
	for _, entry := range s.Environ {
		if name, value, _ := strings.Cut(entry, "="); value != "" {
			env[name] = value
		}
	}
	for name, value := range env {
		name := strings.Replace(name, "CLOUDDRIVER_TASK_", "CLOUDDRIVER_TASKS_", 1)
		variables.descend(name, strings.Split(name, "_")...).set(name, value)
	}
	for name, path := range flagKeys {
		if value, ok := s.Flags[name]; ok {
			flags.put("--"+name, path, value)
		}
	}
	var root key
	if file := cmp.Or(s.Flags["config"], env["CLOUDDRIVER_CONFIG"]); file != "" {
		data, err := os.ReadFile(file)
		if err != nil {
			return nil, err
		}
		if root.nodes, err = parseYAML(file, data); err != nil {
			return nil, err
		}
		c.Files = []string{file}
	}
	root.nodes = append(root.nodes, variables, flags)
	c.secrets = map[string]bool{}
	b := binder{secrets: c.secrets}
	b.bind(root, reflect.ValueOf(&c).Elem())
	if err := cmp.Or(errors.Join(b.errs...), c.Validate()); err != nil {
		return nil, err
	}
	return &c, nil
}
