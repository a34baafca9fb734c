package cache

import (
	"context"
	"fmt"
	"log/slog"
	"path/filepath"
	"strconv"
	"sync"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/dynamic"

	"github.com/clouddriver/clouddriver/internal/account"
	"github.com/clouddriver/clouddriver/internal/config"
	"github.com/clouddriver/clouddriver/internal/kube"
	"github.com/clouddriver/clouddriver/internal/manifest"
	"github.com/clouddriver/clouddriver/internal/manifest/refs"
	"github.com/clouddriver/clouddriver/internal/poll"
	"github.com/clouddriver/clouddriver/internal/testing/testbed"
)

func TestMain(m *testing.M) { testbed.Main(m) }

// watched is running caches over one namespace of a real cluster.
type watched struct {
	*Caches
	t         *testing.T
	namespace string
	accounts  []*account.Account
	direct    dynamic.Interface
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// watch has two accounts that share their feeds.
func watch(t *testing.T, table *refs.Table, idleAfter time.Duration) *watched {
	cluster, _ := testbed.Clusters(t)
	w := &watched{t: t, namespace: cluster.Namespace(t), direct: dynamic.NewForConfigOrDie(cluster.Config)}
	kubeconfig := filepath.Join(t.TempDir(), "kubeconfig")
	must(t, testbed.WriteKubeconfig(kubeconfig, testbed.Context{Name: "east", Namespace: w.namespace, Config: cluster.Config}))
	cfg, log := config.Default(), slog.New(slog.DiscardHandler)
	for _, name := range []string{"one", "two"} {
		cfg.Kubernetes.Accounts = append(cfg.Kubernetes.Accounts,
			config.Account{Name: name, KubeconfigFile: kubeconfig, Namespaces: []string{w.namespace}})
	}
	accounts, err := account.Load(&cfg, log, func(string, int, time.Duration) {})
	must(t, err)

	w.accounts = accounts.All()
	w.Caches = New(Options{Accounts: accounts, Table: table, IdleAfter: idleAfter, Budget: 3 * watchBytes})
	var running sync.WaitGroup
	running.Go(func() { w.Run(t.Context()) })
	t.Cleanup(running.Wait)
	return w
}

func (w *watched) in(kind manifest.Kind) dynamic.ResourceInterface {
	r := kube.Builtin(kind)
	return w.direct.Resource(r.GroupVersion().WithResource(r.Resource)).Namespace(w.namespace)
}

func (w *watched) create(kind manifest.Kind, json string) *manifest.Object {
	obj, err := manifest.Decode([]byte(json))
	must(w.t, err)
	obj, err = w.in(kind).Create(w.t.Context(), obj, metav1.CreateOptions{})
	must(w.t, err)
	return obj
}

func (w *watched) read(ctx context.Context, acct *account.Account, kinds ...manifest.Kind) *View {
	var collections []Collection
	for _, kind := range kinds {
		collections = append(collections, Collection{kind, w.namespace})
	}
	return w.Read(ctx, acct, collections)
}

// await reads until a view is as wanted. Its limit only ends a test that would hang.
func (w *watched) await(what string, kind manifest.Kind, wanted func(*View) bool) {
	w.t.Helper()
	ctx, cancel := context.WithTimeout(w.t.Context(), 2*time.Minute)
	defer cancel()
	for !wanted(w.read(ctx, w.accounts[0], kind)) {
		if poll.Sleep(ctx, 10*time.Millisecond) != nil {
			w.t.Fatal("gave up waiting for " + what)
		}
	}
}

func TestReadsSeeWholeObjectsWhileEventsArriveAndFeedsAreDropped(t *testing.T) {
	table, err := refs.NewTable()
	must(t, err)
	w := watch(t, table, 100*time.Millisecond)
	reading, stop := context.WithCancel(t.Context())
	var readers sync.WaitGroup
	defer readers.Wait()
	defer stop()
	// The slow reader's Secrets go idle between its reads, and are dropped.
	for pause, kinds := range map[time.Duration][]manifest.Kind{
		time.Millisecond:       {manifest.ConfigMap},
		3 * time.Millisecond:   {manifest.ConfigMap, manifest.Rollout},
		200 * time.Millisecond: {manifest.ConfigMap, manifest.Secret},
	} {
		for _, acct := range w.accounts {
			readers.Go(func() {
				for poll.Sleep(reading, pause) == nil {
					view := w.read(reading, acct, kinds...)
					for _, o := range append(view.List(manifest.ConfigMap, ""), view.OfApplication(manifest.ConfigMap, "shop")...) {
						if o.Labels["a"] != o.Labels["b"] {
							t.Errorf("%s is half written: %v", o.Name, o.Labels)
						}
					}
				}
			})
		}
	}

	const objects = 30
	for i := range objects {
		obj := w.create(manifest.ConfigMap, fmt.Sprintf(`{"apiVersion": "v1", "kind": "ConfigMap",
			"metadata": {"name": "c%d", "annotations": {%q: "shop"}}}`, i, manifest.MonikerApplication))
		obj.SetLabels(map[string]string{"a": strconv.Itoa(i), "b": strconv.Itoa(i)})
		_, err := w.in(manifest.ConfigMap).Update(t.Context(), obj, metav1.UpdateOptions{})
		must(t, err)
		w.await("the update", manifest.ConfigMap, func(view *View) bool {
			o := view.Get(manifest.RefOf(obj))
			return o != nil && o.Labels["a"] != ""
		})
		if i%2 == 0 {
			must(t, w.in(manifest.ConfigMap).Delete(t.Context(), obj.GetName(), metav1.DeleteOptions{}))
		}
	}
	w.await("the deletes", manifest.ConfigMap, func(view *View) bool {
		return view.Err == nil && len(view.OfApplication(manifest.ConfigMap, "shop")) == objects/2
	})
	stop()
	readers.Wait()
	w.await("the idle feeds to be dropped", manifest.Ingress, func(*View) bool { return w.Bytes() <= watchBytes })
}

func TestAFeedReportsAPanicAndCarriesOn(t *testing.T) {
	// With no table, reducing a workload panics.
	w := watch(t, nil, time.Hour)
	healthy := func(view *View) bool { return view.Err == nil }
	w.await("the first list", manifest.CronJob, healthy)
	w.create(manifest.CronJob, `{"apiVersion": "batch/v1", "kind": "CronJob", "metadata": {"name": "a"},
		"spec": {"suspend": true, "schedule": "@daily", "jobTemplate": {"spec": {"template": {"spec": {
		"restartPolicy": "Never", "containers": [{"name": "a", "image": "a"}]}}}}}}`)
	w.await("the failure", manifest.CronJob, func(view *View) bool { return view.Err != nil })
	must(t, w.in(manifest.CronJob).Delete(t.Context(), "a", metav1.DeleteOptions{}))
	w.await("the recovery", manifest.CronJob, healthy)
}
