package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
	watchtools "k8s.io/client-go/tools/watch"

	"github.com/clouddriver/clouddriver/internal/manifest"
	"github.com/clouddriver/clouddriver/internal/poll"
	"github.com/clouddriver/clouddriver/internal/testing/testbed"
)

const (
	// operationLabel names the operation that asked for an object.
	operationLabel = "chaos-operation"
	// deployLabel names the deploy that last wrote a Deployment. It is not in the
	// template, so an undo leaves it alone.
	deployLabel = "chaos-deploy"
	// contentKey is a ConfigMap's one key, and the annotation in which a pod
	// template says what content it was deployed with.
	contentKey = "content"
)

var watched = []schema.GroupVersionResource{
	{Version: "v1", Resource: "configmaps"},
	{Group: "batch", Version: "v1", Resource: "jobs"},
	{Group: "apps", Version: "v1", Resource: "replicasets"},
	{Group: "apps", Version: "v1", Resource: "deployments"},
}

// cluster judges one cluster by what its API server says, never by the service.
type cluster struct {
	*testbed.Cluster
	found      *findings
	namespaces []string
	order      order

	mu sync.Mutex
	// makers holds every object that ever existed, with the operation or the task
	// that made it. A list at the end would miss a copy that was deleted again.
	makers   map[types.UID]string
	expected []string
	groups   []groupDeploy
	watchErr error
}

func newCluster(plane *testbed.Cluster, found *findings) *cluster {
	return &cluster{Cluster: plane, found: found, makers: map[types.UID]string{}}
}

// expect notes that the operation has succeeded, and must have left one trace.
func (c *cluster) expect(operation string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.expected = append(c.expected, operation)
}

// watch follows a namespace from now until ctx ends.
func (c *cluster) watch(ctx context.Context, namespace string) error {
	c.namespaces = append(c.namespaces, namespace)
	for _, resource := range watched {
		client := c.Dynamic().Resource(resource).Namespace(namespace)
		now, err := client.List(ctx, metav1.ListOptions{})
		if err != nil {
			return err
		}
		watcher, err := watchtools.NewRetryWatcherWithContext(ctx, now.GetResourceVersion(), &cache.ListWatch{WatchFuncWithContext: client.Watch})
		if err != nil {
			return err
		}
		go func() {
			for event := range watcher.ResultChan() {
				if obj, ok := event.Object.(*manifest.Object); ok {
					c.note(event.Type, obj)
				}
			}
			c.mu.Lock()
			defer c.mu.Unlock()
			c.watchErr = fmt.Errorf("the watch of %s in %s has ended", resource.Resource, c.Name)
		}()
	}
	return nil
}

func (c *cluster) note(event watch.EventType, obj *manifest.Object) {
	if deploy := obj.GetLabels()[deployLabel]; deploy != "" && obj.GetKind() == "Deployment" {
		c.order.saw(workload{obj.GetNamespace(), obj.GetName()}, deploy)
	}
	if event != watch.Added {
		return
	}
	maker := obj.GetLabels()[operationLabel]
	if task := manifest.Annotation(obj, manifest.WrittenBy); obj.GetKind() == "ConfigMap" && task != "" {
		maker = "the ConfigMap of task " + task
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.makers[obj.GetUID()] = maker
}

// catchUp waits until the watches have seen the present. Events come in order,
// so it is enough that they show an object which is made now.
func (c *cluster) catchUp(ctx context.Context, namespace string) error {
	marker := metav1.ObjectMeta{Name: "marker"}
	group := replicaSet(namespace, "")
	group.ObjectMeta = marker
	config, configErr := c.Client().CoreV1().ConfigMaps(namespace).Create(ctx, &corev1.ConfigMap{ObjectMeta: marker}, metav1.CreateOptions{})
	group, groupErr := c.Client().AppsV1().ReplicaSets(namespace).Create(ctx, group, metav1.CreateOptions{})
	idle, jobErr := c.Client().BatchV1().Jobs(namespace).Create(ctx, job(namespace, "", marker), metav1.CreateOptions{})
	plain := &appsv1.Deployment{ObjectMeta: marker}
	plain.Spec = appsv1.DeploymentSpec{Replicas: new(int32(0)), Template: podTemplate("marker")}
	plain.Spec.Selector = &metav1.LabelSelector{MatchLabels: plain.Spec.Template.Labels}
	plain, plainErr := c.Client().AppsV1().Deployments(namespace).Create(ctx, plain, metav1.CreateOptions{})
	err := errors.Join(configErr, groupErr, jobErr, plainErr)
	for behind := true; behind && err == nil; {
		c.mu.Lock()
		behind = slices.ContainsFunc([]types.UID{config.UID, group.UID, idle.UID, plain.UID}, func(uid types.UID) bool {
			_, seen := c.makers[uid]
			return !seen
		})
		err = c.watchErr
		c.mu.Unlock()
		err = errors.Join(err, poll.Sleep(ctx, 25*time.Millisecond))
	}
	return err
}

// audit adds its findings once every operation has ended.
func (c *cluster) audit(ctx context.Context) error {
	traces := map[string]int{}
	for _, namespace := range c.namespaces {
		if err := errors.Join(c.catchUp(ctx, namespace), c.checkWorkloads(ctx, namespace)); err != nil {
			return err
		}
		ledgers, err := c.Client().BatchV1().CronJobs(namespace).List(ctx, metav1.ListOptions{})
		if err != nil {
			return err
		}
		for _, ledger := range ledgers.Items {
			for _, operation := range ledger.Spec.JobTemplate.Spec.Template.Spec.Containers[0].Args[1:] {
				traces[operation]++
			}
		}
	}
	c.order.judge(c.found)
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, maker := range c.makers {
		traces[maker]++
	}
	delete(traces, "")
	judgeGroups(c.groups, traces, c.found)
	for _, operation := range c.expected {
		c.found.expectOnce(operation+" in "+c.Name, traces[operation])
	}
	for maker, seen := range traces {
		c.found.expectOnce(maker+" in "+c.Name, seen)
	}
	return nil
}

func (c *cluster) checkWorkloads(ctx context.Context, namespace string) error {
	deployments, deploymentsErr := c.Client().AppsV1().Deployments(namespace).List(ctx, metav1.ListOptions{})
	revisions, revisionsErr := c.Client().AppsV1().ReplicaSets(namespace).List(ctx, metav1.ListOptions{})
	err := errors.Join(deploymentsErr, revisionsErr)
	if err != nil {
		return err
	}
	for _, d := range deployments.Items {
		err = errors.Join(err, c.checkConfig(ctx, namespace, "Deployment "+d.Name, &d.Spec.Template))
	}
	for _, r := range revisions.Items {
		err = errors.Join(err, c.checkConfig(ctx, namespace, "ReplicaSet "+r.Name, &r.Spec.Template))
	}
	return err
}

// checkConfig looks whether a template mounts the content that came with it.
func (c *cluster) checkConfig(ctx context.Context, namespace, owner string, template *corev1.PodTemplateSpec) error {
	for _, volume := range template.Spec.Volumes {
		name, want := volume.ConfigMap.Name, template.Annotations[contentKey]
		config, err := c.Client().CoreV1().ConfigMaps(namespace).Get(ctx, name, metav1.GetOptions{})
		switch {
		case apierrors.IsNotFound(err):
			c.found.add(dangling, "%s in %s mounts %s, which does not exist", owner, namespace, name)
		case err != nil:
			return err
		case config.Data[contentKey] != want:
			c.found.add(dangling, "%s in %s came with %q, but %s holds %q", owner, namespace, want, name, config.Data[contentKey])
		}
	}
	return nil
}
