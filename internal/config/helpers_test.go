package config

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// scenario is one call of Load and what should come of it.
type scenario struct {
	name string
	// yaml is given as a file; files are given as a folder. In files and env,
	// $DIR stands for that folder.
	yaml    string
	files   map[string]string
	env     []string
	flags   map[string]string
	secrets func(context.Context, SecretRef) ([]byte, error)

	// want maps a dotted key to its text, or else to its JSON.
	want map[string]string
	// notices has a part of each notice, and wantErr parts of the error.
	notices []string
	wantErr []string
}

func (s scenario) load(t *testing.T) (*Config, error) {
	t.Helper()
	dir := t.TempDir()
	flags, files := map[string]string{}, s.files
	if files != nil {
		flags["config"] = dir
	} else if s.yaml != "" {
		flags["config"], files = filepath.Join(dir, "given.yml"), map[string]string{"given.yml": s.yaml}
	}
	for name, text := range files {
		write(t, filepath.Join(dir, name), strings.ReplaceAll(text, "$DIR", dir))
	}
	for name, value := range s.flags {
		flags[name] = value
	}
	var env []string
	for _, entry := range s.env {
		env = append(env, strings.ReplaceAll(entry, "$DIR", dir))
	}
	return Load(t.Context(), Sources{Flags: flags, Environ: env, Secrets: s.secrets})
}

func write(t *testing.T, path, text string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}

// run fails any scenario whose messages hold hunter2, which stands for a secret.
func run(t *testing.T, scenarios []scenario) {
	t.Helper()
	for _, s := range scenarios {
		t.Run(s.name, func(t *testing.T) {
			t.Parallel()
			c, err := s.load(t)
			if s.wantErr != nil {
				for _, part := range s.wantErr {
					if err == nil || !strings.Contains(err.Error(), part) || strings.Contains(err.Error(), "hunter2") {
						t.Errorf("got %v, want an error with %q and no secret", err, part)
					}
				}
				return
			}
			if err != nil {
				t.Fatal(err)
			}
			for path, want := range s.want {
				if got := setting(t, c, path); got != want {
					t.Errorf("%s is %s, want %s", path, got, want)
				}
			}
			absent := func(part string) bool { return !strings.Contains(strings.Join(c.Notices, "\n"), part) }
			if len(c.Notices) != len(s.notices) || slices.ContainsFunc(s.notices, absent) || !absent("hunter2") {
				t.Errorf("notices are %q, want %q", c.Notices, s.notices)
			}
		})
	}
}

func toJSON(t *testing.T, value any) string {
	t.Helper()
	data, err := json.Marshal(value)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func setting(t *testing.T, c *Config, path string) string {
	t.Helper()
	var value any
	if err := json.Unmarshal([]byte(toJSON(t, c)), &value); err != nil {
		t.Fatal(err)
	}
	for name := range strings.SplitSeq(path, ".") {
		switch parent := value.(type) {
		case map[string]any:
			value = parent[name]
		case []any:
			i, err := strconv.Atoi(name)
			if err != nil || i >= len(parent) {
				return "missing"
			}
			value = parent[i]
		}
	}
	if text, ok := value.(string); ok {
		return text
	}
	return toJSON(t, value)
}

type m = map[string]string

func list(items ...string) []string { return items }
