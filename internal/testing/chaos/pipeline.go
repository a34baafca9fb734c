package main

import (
	"context"
	"crypto/rand"
	"fmt"
	"maps"
	mathrand "math/rand/v2"
	"reflect"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/clouddriver/clouddriver/internal/manifest"
	"github.com/clouddriver/clouddriver/internal/poll"
	"github.com/clouddriver/clouddriver/internal/testing/testbed"
	"github.com/clouddriver/clouddriver/pkg/spinnaker"
)

type fields = map[string]any

// pipeline runs one stage at a time, so it knows what its own workloads should
// look like. It shares a namespace, and the ConfigMap "shared" in it, with
// pipelines of both accounts of its cluster.
type pipeline struct {
	*cluster
	system                   *system
	name, account, namespace string
	// twin is the other account of its cluster, and proxy the way there.
	twin  string
	proxy *testbed.Proxy

	// deployed is what the last deploy returned, which a cleanup is sent.
	deployed []fields
	// These are the last two templates of its Deployment, as the cluster had them.
	current, previous *corev1.PodTemplateSpec
	// lastWriter is the deploy that its Deployment named then.
	lastWriter string
	// jobs are the finished stages' Jobs that it has not deleted yet.
	jobs []string
	// undos are the ids of its undo tasks.
	undos []string
}

func setScene(ctx context.Context, s *system, bed *testbed.Bed) (clusters []*cluster, pipelines []*pipeline, err error) {
	const namespaces, pipelinesInEach = 2, 4
	for i, plane := range []*testbed.Cluster{bed.A, bed.B} {
		c := newCluster(plane, s.found)
		clusters = append(clusters, c)
		for range namespaces {
			namespace := "chaos-" + strings.ToLower(rand.Text()[:8])
			if _, err := c.Client().CoreV1().Namespaces().Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: namespace}}, metav1.CreateOptions{}); err != nil {
				return nil, nil, err
			}
			if err := c.watch(ctx, namespace); err != nil {
				return nil, nil, err
			}
			for n := range pipelinesInEach {
				p := &pipeline{
					cluster: c, system: s, proxy: s.proxies[i], name: fmt.Sprint("web", n), namespace: namespace,
					account: accounts[i][n%2], twin: accounts[i][1-n%2],
				}
				pipelines = append(pipelines, p)
				if _, err := c.Client().BatchV1().CronJobs(namespace).Create(ctx, ledger(p.name), metav1.CreateOptions{}); err != nil {
					return nil, nil, err
				}
			}
		}
	}
	return clusters, pipelines, nil
}

// stage is one operation of a pipeline.
type stage struct {
	*pipeline
	id     string
	random *mathrand.Rand
}

// operate returns an error only if it cannot look at the cluster.
func (p *pipeline) operate(ctx context.Context, number int, random *mathrand.Rand) error {
	s := stage{p, fmt.Sprint("operation-", number), random}
	switch roll := random.IntN(100); {
	case ctx.Err() != nil:
		return nil
	case roll < 15 && p.deployed != nil:
		s.cleanUp(ctx)
	case roll < 25 && p.previous != nil:
		return s.undo(ctx)
	case roll < 45:
		return s.deploy(ctx)
	case roll < 55:
		return s.overlapDeploys(ctx)
	case roll < 65:
		s.deployGroup(ctx)
	case roll < 75:
		s.create(ctx, "named Job", "runJob", fields{"manifest": job(p.namespace, s.id, metav1.ObjectMeta{Name: p.name})})
	case roll < 85:
		s.patch(ctx)
	// Nothing would show a task that a restore runs again that its Job has been and gone.
	case roll < 90 && len(p.jobs) > 0 && !p.system.backedUp.Load():
		return s.deleteJob(ctx)
	default:
		if task := s.create(ctx, "generated Job", "runJob", fields{"manifest": job(p.namespace, s.id, metav1.ObjectMeta{GenerateName: p.name + "-"})}); task != nil {
			p.jobs = append(p.jobs, task.ResultObjects[0].CreatedArtifacts[0].Reference)
		}
	}
	return nil
}

func (s stage) request(account, operation string, detail fields) []byte {
	all := fields{"account": account, "location": s.namespace, "application": "chaos", "moniker": fields{"app": "chaos"}}
	maps.Copy(all, detail)
	return manifest.Encode([]fields{{operation: all}})
}

// send returns nil unless the operation succeeded.
func (s stage) send(ctx context.Context, title, operation string, detail fields) *spinnaker.Task {
	s.system.sent.add(title)
	return s.system.perform(ctx, s.id, s.request(s.account, operation, detail), s.random)
}

func (s stage) cleanUp(ctx context.Context) {
	s.send(ctx, "cleanup", "cleanupArtifacts", fields{"manifests": s.deployed})
}

// create sends an operation that must leave the stage's id in the cluster once.
func (s stage) create(ctx context.Context, title, operation string, detail fields) *spinnaker.Task {
	task := s.send(ctx, title, operation, detail)
	if task != nil {
		s.expect(s.id)
	}
	return task
}

func (s stage) patch(ctx context.Context) {
	s.create(ctx, "JSON patch", "patchManifest", fields{
		"manifestName": "cronJob " + s.name, "options": fields{"mergeStrategy": "json"},
		"patchBody": []fields{{"op": "add", "path": "/spec/jobTemplate/spec/template/spec/containers/0/args/-", "value": s.id}},
	})
}

func (s stage) deleteJob(ctx context.Context) error {
	name := s.jobs[0]
	s.jobs = s.jobs[1:]
	if s.send(ctx, "delete", "deleteManifest", fields{"manifestName": "job " + name}) == nil {
		return nil
	}
	_, err := s.Client().BatchV1().Jobs(s.namespace).Get(ctx, name, metav1.GetOptions{})
	if err == nil {
		s.found.add(lost, "%s did not delete Job %s", s.id, name)
	}
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}

func (s stage) undo(ctx context.Context) error {
	want := s.previous
	task := s.send(ctx, "undo", "undoRolloutManifest", fields{"manifestName": "deployment " + s.name, "numRevisionsBack": 1})
	if task == nil {
		return nil
	}
	s.undos = append(s.undos, task.ID)
	err := s.settle(ctx)
	if err == nil && !reflect.DeepEqual(s.current, want) {
		// A second undo undoes the first.
		s.found.add(duplicate, "%s did not take Deployment %s exactly one revision back", s.id, s.name)
	}
	return err
}

// settle waits, as Orca does, until the controller has seen the Deployment, and
// then checks the config of its last two revisions.
func (p *pipeline) settle(ctx context.Context) error {
	for {
		live, err := p.Client().AppsV1().Deployments(p.namespace).Get(ctx, p.name, metav1.GetOptions{})
		if err != nil {
			return err
		}
		if live.Status.ObservedGeneration == live.Generation {
			p.lastWriter = live.Labels[deployLabel]
			if template := &live.Spec.Template; !reflect.DeepEqual(template, p.current) {
				p.previous, p.current = p.current, template
			}
			break
		}
		if err := poll.Sleep(ctx, 25*time.Millisecond); err != nil {
			return err
		}
	}
	if p.previous != nil {
		if err := p.checkConfig(ctx, p.namespace, "the previous revision of "+p.name, p.previous); err != nil {
			return err
		}
	}
	return p.checkConfig(ctx, p.namespace, "Deployment "+p.name, p.current)
}
