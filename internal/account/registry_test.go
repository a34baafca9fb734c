package account

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/clouddriver/clouddriver/internal/auth"
	"github.com/clouddriver/clouddriver/internal/config"
	"github.com/clouddriver/clouddriver/internal/fault"
	"github.com/clouddriver/clouddriver/internal/store"
)

var quiet = slog.New(slog.DiscardHandler)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// kubeconfig has a context of each name, with that token. Nothing is dialled.
func kubeconfig(tokens map[string]string) string {
	var contexts, users []string
	for name, token := range tokens {
		contexts = append(contexts, fmt.Sprintf("{name: %s, context: {cluster: c, user: %[1]s}}", name))
		users = append(users, fmt.Sprintf("{name: %s, user: {token: %s}}", name, token))
	}
	return fmt.Sprintf("{apiVersion: v1, kind: Config, clusters: [{name: c, cluster: {server: 'https://cluster.test'}}], contexts: [%s], users: [%s]}",
		strings.Join(contexts, ", "), strings.Join(users, ", "))
}

// write dates a file by the test's clock, and as written a while ago.
func write(t testing.TB, path, text string) string {
	then := time.Now().Add(-time.Minute)
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	if err := os.Chtimes(path, then, then); err != nil {
		t.Fatal(err)
	}
	return path
}

func follow(t *testing.T, sources config.Sources) *Registry {
	load := func(ctx context.Context) (*config.Config, error) { return config.Load(ctx, sources) }
	r := must(Load(must(load(t.Context())), quiet, nil))
	var running sync.WaitGroup
	running.Go(func() { r.FollowFiles(t.Context(), load) })
	t.Cleanup(running.Wait)
	return r
}

func TestReloadReplacesOnlyTheAccountsThatChanged(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		file := write(t, filepath.Join(t.TempDir(), "kubeconfig"), kubeconfig(map[string]string{"same": "a", "rotated": "b", "gone": "c"}))
		r := follow(t, config.Sources{Flags: map[string]string{"kubeconfig": file}})
		same, rotated := must(r.Get("same")), must(r.Get("rotated"))
		time.Sleep(time.Second)
		write(t, file, kubeconfig(map[string]string{"same": "a", "rotated": "x", "newer": "c"}))
		time.Sleep(10 * time.Second)
		if must(r.Get("same")) != same || must(r.Get("rotated")) == rotated || len(r.All()) != 3 || r.All()[0].Name != "newer" {
			t.Errorf("the accounts are now %v", r.All())
		}
		if _, err := r.Get("gone"); !fault.Is(err, fault.NotFound) {
			t.Errorf("a removed account gives %v", err)
		}
	})
}

func TestSecretStoreIsAskedRarelyAndItsChangesArrive(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var fetches atomic.Int64
		var token atomic.Value
		token.Store("first")
		file := write(t, filepath.Join(t.TempDir(), "clouddriver.yml"), "kubernetes.accounts: [{name: a, context: a, kubeconfigFile: 'encrypted:k8s!n:s!k:a'}]")
		r := follow(t, config.Sources{Flags: map[string]string{"config": file}, Secrets: func(context.Context, config.SecretRef) ([]byte, error) {
			if fetches.Add(1); token.Load() == "" {
				return nil, os.ErrDeadlineExceeded
			}
			return []byte(kubeconfig(map[string]string{"a": token.Load().(string)})), nil
		}})
		first := must(r.Get("a"))
		for _, step := range []struct {
			token   string
			wait    time.Duration
			fetches int64
			same    bool
		}{
			{"first", 4 * time.Minute, 1, true},
			{"first", 2 * time.Minute, 2, true},
			{"", 4*time.Minute + 20*time.Second, 3, true},
			{"second", time.Minute, 4, false},
		} {
			token.Store(step.token)
			time.Sleep(step.wait)
			if same := must(r.Get("a")) == first; fetches.Load() != step.fetches || same != step.same {
				t.Fatalf("at %+v there have been %d fetches, and the account is the same: %t", step, fetches.Load(), same)
			}
		}
	})
}

func TestKubectlsLookupIsOnlyForAServiceThatStartedWithNoAccounts(t *testing.T) {
	t.Setenv("KUBECONFIG", write(t, filepath.Join(t.TempDir(), "kubeconfig"), kubeconfig(map[string]string{"a": "a", "personal": "b"})))
	for _, tc := range []struct {
		first, edited string
		want          int
	}{
		{"{}", "{ }", 2},
		{"kubernetes.accounts: [{name: a, context: a}]", "{}", 0},
		{"kubernetes: {enabled: false, accounts: [{name: a}]}", "kubernetes.enabled: false", 0},
	} {
		synctest.Test(t, func(t *testing.T) {
			file := write(t, filepath.Join(t.TempDir(), "clouddriver.yml"), tc.first)
			r := follow(t, config.Sources{Flags: map[string]string{"config": file}})
			write(t, file, tc.edited)
			if time.Sleep(10 * time.Second); len(r.All()) != tc.want {
				t.Errorf("%+v gives %d accounts", tc, len(r.All()))
			}
		})
	}
}

func TestArcadesAllowedHosts(t *testing.T) {
	a := newArcade(config.Arcade{AllowedHosts: []string{"one.test", "two.test:6443", "*.Clusters.test"}})
	for server, want := range map[string]bool{
		"https://ONE.test:443": true, "https://two.test:6443": true, "https://a.b.clusters.test": true,
		"http://one.test": false, "https://two.test": false, "https://one.test.other.test": false, "https://myclusters.test": false,
	} {
		if got := a.allows(must(url.Parse(server))); got != want {
			t.Errorf("%s: got %t", server, got)
		}
	}
}

func openStore(t testing.TB) *store.Store {
	s := must(store.Open(t.Context(), store.Options{URL: "sqlite://" + filepath.Join(t.TempDir(), "db"), Log: quiet}))
	t.Cleanup(func() { _ = s.Close() })
	return s
}

func attached(t testing.TB, s *store.Store) *Registry {
	cfg := config.Default()
	cfg.Kubernetes.Enabled = false
	r := must(Load(&cfg, quiet, nil))
	if err := r.Attach(t.Context(), s); err != nil {
		t.Fatal(err)
	}
	return r
}

func save(t testing.TB, r *Registry, name, token string) {
	def := Definition{Account: config.Account{Name: name, Context: "a", KubeconfigContents: kubeconfig(map[string]string{"a": token})}}
	must(r.Save(t.Context(), auth.Unchecked("someone"), def, Either))
}

func TestStoredAccountOutlivesOthersChangesAndTheDatabase(t *testing.T) {
	s := openStore(t)
	r := attached(t, s)
	save(t, r, "a", "first")
	a := must(r.Get("a"))
	save(t, r, "a", "first")
	save(t, r, "b", "first")
	if err := s.Close(); err != nil {
		t.Fatal(err)
	}
	if must(r.Get("a")) != a {
		t.Error("an unchanged account was replaced")
	}
	// "Not found" would fail a stage that only needs to be tried again.
	if _, err := r.Get("c"); !fault.Is(err, fault.Unavailable) {
		t.Errorf("with no database, an unknown name gives %v", err)
	}
}

func BenchmarkThousandAccounts(b *testing.B) {
	dir, s, text := b.TempDir(), openStore(b), "kubernetes:\n  accounts:\n"
	writer := attached(b, s)
	for i := range 1000 {
		name := fmt.Sprint("account-", i)
		text += fmt.Sprintf("  - {name: %s, context: a, kubeconfigFile: %q}\n", name, write(b, filepath.Join(dir, name), kubeconfig(map[string]string{"a": name})))
		save(b, writer, name, name)
	}
	sources := config.Sources{Flags: map[string]string{"config": write(b, filepath.Join(dir, "clouddriver.yml"), text)}}
	load := func() *Registry { return must(Load(must(config.Load(b.Context(), sources)), quiet, nil)) }
	watched := load().watched
	for name, work := range map[string]func(){
		"from files":        func() { load() },
		"from the database": func() { attached(b, s) },
		"idle check": func() {
			if !maps.Equal(watched, watched.again()) || writer.catchUp(b.Context()) != nil {
				b.Error("something changed")
			}
		},
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				work()
			}
		})
	}
}
