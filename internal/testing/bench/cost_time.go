package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/clouddriver/clouddriver/internal/manifest"
	"github.com/clouddriver/clouddriver/internal/poll"
	"github.com/clouddriver/clouddriver/internal/testing/testbed"
)

// longDiff plans a change to every second line of a file whose other lines repeat.
func (b *bench) longDiff(ctx context.Context) error {
	const aim = 500 * time.Millisecond
	file := func(edition int) []object {
		var text strings.Builder
		for i := range 2500 {
			fmt.Fprintf(&text, "route-%d.edition=%d\npool=%d\n", i, edition, i%50)
		}
		return []object{configMap("routes", text.String())}
	}
	database, namespace, err := b.prepare(ctx, func(d *driver) error { return d.deploy(ctx, "routes", file(1)) })
	if err != nil {
		return err
	}
	used, err := b.capped(ctx, setup{database: database}, func(d *driver) error {
		d.namespace = namespace
		changes, err := d.plan(ctx, request(d.deployOperation("routes", file(2))))
		// A long diff is cut short, so only its start is looked at.
		if err == nil && (len(changes) != 1 || !strings.Contains(changes[0].Diff, "route-0.edition=")) {
			return fmt.Errorf("the plan does not show the change: %+v", changes)
		}
		return err
	})
	if err != nil {
		return err
	}
	figure := fmt.Sprintf("%.2f CPU s", used.cpu.Seconds())
	b.judge("A diff of 5,000 lines, half of which repeat", figure, "at most 0.5 CPU s", used.cpu <= aim)
	return nil
}

// farFleet gives each account an address of its own for the one cluster.
func (b *bench) farFleet(ctx context.Context) error {
	const clusters = 300
	var contexts []testbed.Context
	for i := range clusters {
		proxy, err := testbed.StartProxy(b.cluster)
		if err != nil {
			return err
		}
		defer proxy.Close()
		proxy.SetLatency(100 * time.Millisecond)
		contexts = append(contexts, testbed.Context{Name: fmt.Sprint("far-", i), Config: proxy.Config})
	}
	return errors.Join(
		b.deployToAll(ctx, "MySQL", setup{contexts: contexts}),
		b.deployToAll(ctx, "SQLite", setup{contexts: contexts, database: "sqlite://" + filepath.Join(b.dir, "fleet.db")}),
	)
}

// deployToAll deploys 20 objects to each context at once, in a new namespace.
func (b *bench) deployToAll(ctx context.Context, engine string, s setup) error {
	const configMaps = 18
	objects := []object{service("web"), deployment("web", "part-0")}
	for i := range configMaps {
		objects = append(objects, configMap(fmt.Sprint("part-", i), settings(2000, uint64(i))))
	}
	namespaces := make([]string, len(s.contexts))
	err := times(ctx, len(namespaces), func(ctx context.Context, i int) (err error) {
		namespaces[i], err = b.newNamespace(ctx)
		return err
	})
	if err != nil {
		return err
	}
	what := "300 deploys to 300 clusters, " + engine
	used, err := b.capped(ctx, s, func(d *driver) error {
		deployErr := atOnce(len(namespaces), func(i int) error {
			account := *d
			account.account, account.namespace = s.contexts[i].Name, namespaces[i]
			if err := account.deploy(ctx, "fleet", objects); err != nil {
				return err
			}
			return b.expectConfigMaps(ctx, account.namespace, configMaps)
		})
		takeovers, err := d.metric(ctx, "clouddriver_lease_takeovers_total")
		if err == nil {
			b.judge(what+": takeovers", fmt.Sprint(takeovers), "0", takeovers == 0)
		}
		return errors.Join(deployErr, err)
	})
	b.judgeMemory(what+": memory", used, admittedAim)
	return err
}

// metric reads a series that has no labels.
func (d *driver) metric(ctx context.Context, name string) (float64, error) {
	page, err := d.call(ctx, http.MethodGet, "/metrics", nil)
	if err != nil {
		return 0, err
	}
	for line := range strings.Lines(string(page)) {
		if value, found := strings.CutPrefix(line, name+" "); found {
			return strconv.ParseFloat(strings.TrimSpace(value), 64)
		}
	}
	return 0, fmt.Errorf("there is no metric %s", name)
}

// waitingDeletes starts as many deletes as an account has workers, and then deploys.
func (b *bench) waitingDeletes(ctx context.Context) error {
	const deletes, aim, giveUp = 16, time.Second, 15 * time.Second
	_, err := b.capped(ctx, setup{}, func(d *driver) error {
		tasks, err := b.startHeldDeletes(ctx, d, deletes)
		if err != nil {
			return err
		}
		bounded, cancel := context.WithTimeout(ctx, giveUp)
		defer cancel()
		started := time.Now()
		err = d.deploy(bounded, "small", smallApplication(0))
		took := time.Since(started)
		figure := fmt.Sprintf("%.0f ms", milliseconds(took))
		if bounded.Err() != nil {
			figure = fmt.Sprint("not done after ", giveUp)
		} else if err != nil {
			return err
		}
		b.judge("A deploy beside 16 waiting deletes", figure, fmt.Sprint("under ", aim), took < aim)
		return b.releaseDeletes(ctx, d, tasks)
	})
	return err
}

func heldName(i int) string { return fmt.Sprint("held-", i) }

// startHeldDeletes returns the ids of tasks that each wait on a finalizer.
func (b *bench) startHeldDeletes(ctx context.Context, d *driver, n int) (tasks []string, err error) {
	for i := range n {
		held := configMap(heldName(i), "")
		manifest.EnsureMap(held, "metadata")["finalizers"] = []any{"bench.test/hold"}
		if err := b.create(ctx, d.namespace, held); err != nil {
			return nil, err
		}
		id, err := d.submit(ctx, request(object{"deleteManifest": object{
			"account": d.account, "location": d.namespace, "manifestName": "configMap " + heldName(i),
		}}))
		if err != nil {
			return nil, err
		}
		tasks = append(tasks, id)
	}
	untouched := func(item metav1.PartialObjectMetadata) bool { return item.DeletionTimestamp == nil }
	for {
		held, err := b.configMapsIn(ctx, d.namespace)
		if err != nil || !slices.ContainsFunc(held, untouched) {
			return tasks, err
		}
		if err := poll.Sleep(ctx, 50*time.Millisecond); err != nil {
			return nil, err
		}
	}
}

// releaseDeletes checks that the deletes were still waiting, and that they then succeed.
func (b *bench) releaseDeletes(ctx context.Context, d *driver, tasks []string) error {
	for i, id := range tasks {
		ended, err := d.hasEnded(ctx, id)
		if err != nil {
			return err
		}
		if ended {
			return fmt.Errorf("the delete of %s ended while its object was still there", heldName(i))
		}
		patch := []byte(`{"metadata": {"finalizers": null}}`)
		_, err = b.resource("ConfigMap", d.namespace).Patch(ctx, heldName(i), types.MergePatchType, patch, metav1.PatchOptions{})
		if err != nil {
			return err
		}
	}
	return atOnce(len(tasks), func(i int) error {
		_, err := d.follow(ctx, tasks[i])
		return err
	})
}

func (b *bench) longCleanup(ctx context.Context) error {
	const versions, kept, aim = 1006, 5, 1.1
	var manifests []object
	database, namespace, err := b.prepare(ctx, func(d *driver) (err error) {
		var task []byte
		for i := range versions {
			config := configMap("prefs", settings(500, uint64(i)))
			manifest.EnsureMap(config, "metadata", "annotations")[manifest.MaxVersionHistory] = strconv.Itoa(kept)
			if task, err = d.perform(ctx, request(d.deployOperation("prefs", []object{config}))); err != nil {
				return err
			}
		}
		manifests, err = deployed(task)
		return errors.Join(err, b.expectConfigMaps(ctx, d.namespace, versions))
	})
	if err != nil {
		return err
	}
	proxy, err := testbed.StartProxy(b.cluster)
	if err != nil {
		return err
	}
	defer proxy.Close()
	_, err = b.capped(ctx, setup{database: database, contexts: through(proxy)}, func(d *driver) error {
		_, err := d.perform(ctx, request(object{"cleanupArtifacts": object{"account": d.account, "manifests": manifests}}))
		return err
	})
	if err != nil {
		return err
	}
	calls := len(proxy.Calls(testbed.Any))
	forEach := float64(calls) / (versions - kept)
	figure := fmt.Sprintf("%.2f (%d in all)", forEach, calls)
	b.judge("Cutting 1,006 versions to 5: calls for each", figure, fmt.Sprint("at most ", aim), forEach <= aim)
	return b.expectConfigMaps(ctx, namespace, kept)
}

// manyOperations compares medians of three, since 30 operations take little CPU.
func (b *bench) manyOperations(ctx context.Context) error {
	const few, many, aim = 30, 300, 12
	cpu := map[int][]float64{}
	for _, size := range slices.Repeat([]int{few, many}, 3) {
		used, err := b.cpuOfOperations(ctx, size)
		if err != nil {
			return err
		}
		cpu[size] = append(cpu[size], milliseconds(used))
	}
	times := median(cpu[many]) / median(cpu[few])
	figure := fmt.Sprintf("%.1fx (%.0f and %.0f ms)", times, median(cpu[many]), median(cpu[few]))
	b.judge("CPU of 300 operations in a request, against 30", figure, fmt.Sprintf("at most %dx", aim), times <= aim)
	return nil
}

func (b *bench) cpuOfOperations(ctx context.Context, n int) (used time.Duration, err error) {
	_, err = b.capped(ctx, setup{}, func(d *driver) error {
		// What only a first deploy pays for would flatter the ratio.
		if err := d.deploy(ctx, "small", smallApplication(0)); err != nil {
			return err
		}
		var operations []object
		for i := range n {
			config := configMap(fmt.Sprint("part-", i), settings(2000, uint64(i)))
			operations = append(operations, d.deployOperation("parts", []object{config}))
		}
		before := d.process.cpu()
		if _, err := d.perform(ctx, request(operations...)); err != nil {
			return err
		}
		used = d.process.cpu() - before
		return b.expectConfigMaps(ctx, d.namespace, n+1)
	})
	return used, err
}
