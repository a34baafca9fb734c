package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/clouddriver/clouddriver/internal/manifest"
	"github.com/clouddriver/clouddriver/internal/poll"
	"github.com/clouddriver/clouddriver/internal/testing/testbed"
	"github.com/clouddriver/clouddriver/pkg/apiv1"
	"github.com/clouddriver/clouddriver/pkg/spinnaker"
)

// fortyMB is the number of large ConfigMaps that make a request of that size.
const fortyMB = 210

// largeConfigMaps hold 190 KB each. Another edition has other content.
func largeConfigMaps(n, edition int) (objects []object) {
	for i := range n {
		objects = append(objects, configMap(fmt.Sprint("settings-", i), settings(190_000, uint64(edition*n+i))))
	}
	return objects
}

// largeRequest takes a request near the size limit through its life.
func (b *bench) largeRequest(ctx context.Context) error {
	const size = 300
	database, namespace, err := b.prepare(ctx, func(*driver) error { return nil })
	if err != nil {
		return err
	}
	deploy := func(d *driver, body []byte) error {
		task, err := d.perform(ctx, body)
		if err != nil {
			return err
		}
		return expectManifests(task, size)
	}
	plan := func(d *driver, body []byte) error {
		changes, err := d.plan(ctx, body)
		if err == nil && len(changes) != size {
			return fmt.Errorf("the plan has %d changes, and should have %d", len(changes), size)
		}
		return err
	}
	for _, step := range []struct {
		name              string
		send              func(*driver, []byte) error
		edition, versions int
	}{
		{"first deploy", deploy, 1, size},
		{"unchanged redeploy", deploy, 1, size},
		{"changed redeploy", deploy, 2, 2 * size},
		{"plan of a change", plan, 3, 2 * size},
	} {
		objects := largeConfigMaps(size, step.edition)
		used, err := b.capped(ctx, setup{database: database}, func(d *driver) error {
			d.namespace = namespace
			return step.send(d, request(d.deployOperation("large", objects)))
		})
		b.judgeMemory("300 ConfigMaps of 190 KB: "+step.name, used, admittedAim)
		if err != nil {
			return err
		}
		if err := b.expectConfigMaps(ctx, namespace, step.versions); err != nil {
			return err
		}
	}
	return nil
}

// plan fails if any of the changes would.
func (d *driver) plan(ctx context.Context, body []byte) ([]apiv1.PlannedChange, error) {
	reply, err := d.call(ctx, http.MethodPost, "/v1/plan", body)
	if err != nil {
		return nil, err
	}
	var plan apiv1.Plan
	if err := json.Unmarshal(reply, &plan); err != nil {
		return nil, err
	}
	for _, change := range plan.Changes {
		if change.Outcome == apiv1.Failed {
			return nil, fmt.Errorf("the plan says that %s would fail: %s", change.Name, change.Reason)
		}
	}
	return plan.Changes, nil
}

// deployed returns the manifests in a task's results.
func deployed(taskJSON []byte) (manifests []object, err error) {
	var task spinnaker.Task
	err = json.Unmarshal(taskJSON, &task)
	for _, result := range task.ResultObjects {
		manifests = append(manifests, result.Manifests...)
	}
	return manifests, err
}

func expectManifests(taskJSON []byte, want int) error {
	manifests, err := deployed(taskJSON)
	if err == nil && len(manifests) != want {
		return fmt.Errorf("the task has %d manifests, and should have %d", len(manifests), want)
	}
	return err
}

// refusal measures a request that must be refused as invalid or too large.
func (b *bench) refusal(ctx context.Context, what string, body func(*driver) []byte) error {
	used, err := b.capped(ctx, setup{}, func(d *driver) error {
		// A broken connection tells the caller nothing, so it is not tried again.
		d.insists = false
		_, err := d.submit(ctx, body(d))
		switch {
		case err == nil:
			return errors.New("it was accepted")
		case isRefusal(err):
			return nil
		}
		return err
	})
	b.judgeMemory(what, used, refusedAim)
	if err != nil {
		return fmt.Errorf("%s: %w", what, err)
	}
	return nil
}

func isRefusal(err error) bool {
	return statusOf(err) == http.StatusBadRequest || statusOf(err) == http.StatusRequestEntityTooLarge
}

func (b *bench) tooManyObjects(ctx context.Context) error {
	var objects []object
	for size := 0; size < 40_000_000; {
		obj := configMap(fmt.Sprint("small-", len(objects)), "on")
		objects = append(objects, obj)
		size += len(manifest.Encode(obj))
	}
	return b.refusal(ctx, "40 MB of small manifests", func(d *driver) []byte {
		return request(d.deployOperation("many", objects))
	})
}

// emptyObjects sends what takes the most memory for each byte, once decoded.
func (b *bench) emptyObjects(ctx context.Context) error {
	list := json.RawMessage("[" + strings.Repeat("{},", 8_000_000/3) + "{}]")
	stuffed := deployment("web", "")
	manifest.EnsureMap(stuffed, "spec", "template", "spec")["tolerations"] = list
	return errors.Join(
		b.refusal(ctx, "8 MB of {}, as operations", func(*driver) []byte { return list }),
		b.refusal(ctx, "8 MB of {}, as manifests", func(d *driver) []byte {
			return request(d.deployOperation("empty", list))
		}),
		b.refusal(ctx, "8 MB of {}, inside one manifest", func(d *driver) []byte {
			return request(d.deployOperation("empty", []object{stuffed}))
		}),
	)
}

func (b *bench) taskReaders(ctx context.Context) error {
	const readers = 8
	var id string
	database, _, err := b.prepare(ctx, func(d *driver) (err error) {
		id, err = d.submit(ctx, request(d.deployOperation("large", largeConfigMaps(fortyMB, 1))))
		if err == nil {
			_, err = d.follow(ctx, id)
		}
		return err
	})
	if err != nil {
		return err
	}
	used, err := b.capped(ctx, setup{database: database}, func(d *driver) error {
		return atOnce(readers, func(int) error {
			task, err := d.call(ctx, http.MethodGet, "/task/"+id, nil)
			if err != nil {
				return err
			}
			return expectManifests(task, fortyMB)
		})
	})
	b.judgeMemory("Eight readers of one 40 MB task", used, readersAim)
	return err
}

func atOnce(n int, do func(i int) error) error {
	var group errgroup.Group
	for i := range n {
		group.Go(func() error { return do(i) })
	}
	return group.Wait()
}

// silentCluster lets the service put a request off with a 503, as long as it accepts some.
func (b *bench) silentCluster(ctx context.Context) error {
	const requests, sendFor, thenWait = 12, 40 * time.Second, 10 * time.Second
	proxy, err := testbed.StartProxy(b.cluster)
	if err != nil {
		return err
	}
	defer proxy.Close()
	proxy.Inject(func(testbed.Call) testbed.Fault { return testbed.Fault{Hang: true} })
	manifests := json.RawMessage(manifest.Encode(largeConfigMaps(fortyMB, 1)))

	var accepted atomic.Int32
	used, err := b.capped(ctx, setup{contexts: through(proxy)}, func(d *driver) error {
		giveUp := time.Now().Add(sendFor)
		err := atOnce(requests, func(i int) error {
			// Each has a namespace of its own, so that none waits for another's objects.
			sender := *d
			sender.namespace = fmt.Sprint("silent-", i)
			sender.insists = false
			body := request(sender.deployOperation("large", manifests))
			for time.Now().Before(giveUp) {
				_, err := sender.submit(ctx, body)
				if err == nil {
					accepted.Add(1)
				}
				if !isPutOff(err) {
					return err
				}
				time.Sleep(time.Second)
			}
			return nil
		})
		return errors.Join(err, poll.Sleep(ctx, thenWait), d.get(ctx, "/ready"))
	})
	b.judgeMemory(fmt.Sprintf("Twelve waiting 40 MB requests, %d accepted", accepted.Load()), used, admittedAim)
	if err == nil && len(proxy.Calls(testbed.Any)) == 0 {
		return errors.New("no task called the cluster")
	}
	return err
}

// kubeconfigAliases stores 250 KB of YAML that stand for 200 MB. The service may refuse it.
func (b *bench) kubeconfigAliases(ctx context.Context) error {
	var kubeconfig strings.Builder
	fmt.Fprintf(&kubeconfig, `apiVersion: v1
kind: Config
current-context: main
contexts: [{name: main, context: {cluster: main, user: main}}]
clusters: [{name: main, cluster: {server: %q}}]
users:
  - {name: main, user: {token: &token %q}}
`, b.cluster.Host, strings.ReplaceAll(settings(200_000, 1), "\n", "."))
	for i := range 1000 {
		fmt.Fprintf(&kubeconfig, "  - {name: user-%d, user: {token: *token}}\n", i)
	}
	body := manifest.Encode(object{"type": "kubernetes", "name": "aliases", "kubeconfigContents": kubeconfig.String()})

	outcome, aim := "stored", float64(admittedAim)
	used, err := b.capped(ctx, setup{}, func(d *driver) error {
		_, err := d.call(ctx, http.MethodPost, "/credentials", body)
		if isRefusal(err) {
			outcome, aim = "refused", refusedAim
			return nil
		}
		if err != nil {
			return err
		}
		return d.get(ctx, "/credentials/aliases")
	})
	b.judgeMemory("1,000 aliases of a 200 KB anchor, "+outcome, used, aim)
	return err
}
