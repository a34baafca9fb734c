// Command demo plays the main job on two throw-away control planes: a pipeline
// deploys a ConfigMap and a Deployment to one cluster and then to another, whose
// version numbers differ. The command line then promotes a release, and rolls it back.
package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/clouddriver/clouddriver/internal/testing/testbed"
	"github.com/clouddriver/clouddriver/pkg/apiv1"
	"github.com/clouddriver/clouddriver/pkg/client"
	"github.com/clouddriver/clouddriver/pkg/spinnaker"
)

func main() {
	binary := flag.String("binary", "bin/clouddriver", "the service's binary")
	stay := flag.Bool("stay", false, "keep everything up until interrupted")
	empty := flag.Bool("empty", false, "only start two empty clusters for the guides, until interrupted")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, *binary, *stay, *empty)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "demo:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, binary string, stay, empty bool) (err error) {
	dir, err := os.MkdirTemp("", "clouddriver-demo")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()

	accounts := []string{"cluster-a", "cluster-b"}
	if empty {
		accounts = []string{"staging", "prod"}
	}
	fmt.Println("Starting two control planes...")
	kubeconfig := filepath.Join(dir, "kubeconfig")
	stopClusters, err := startClusters(ctx, accounts, dir, kubeconfig)
	defer stopClusters()
	if err != nil {
		return err
	}
	if empty {
		fmt.Printf("\nIn other terminals:\n  export KUBECONFIG=%s\nCtrl-C cleans up.\n", kubeconfig)
		<-ctx.Done()
		return nil
	}
	service, err := testbed.NewReplica(binary, filepath.Join(dir, "clouddriver.log"),
		[]string{"--kubeconfig", kubeconfig, "--database", "sqlite://" + filepath.Join(dir, "clouddriver.db")})
	if err != nil {
		return err
	}
	defer service.Kill()
	if err := service.Start(ctx); err != nil {
		return err
	}

	playing, cancel := context.WithTimeout(ctx, 3*time.Minute)
	defer cancel()
	if err := play(playing, service.URL); err != nil {
		return err
	}
	if err := playRelease(playing, binary, service.URL); err != nil {
		return err
	}

	if !stay {
		fmt.Println("\nCleaning up. To look around instead, run: make demo ARGS=--stay")
		return nil
	}
	fmt.Printf("\nOpen %s/ui, or in another terminal:\n  export CLOUDDRIVER_SERVER=%[1]s KUBECONFIG=%s\nCtrl-C cleans up.\n", service.URL, kubeconfig)
	<-ctx.Done()
	return nil
}

// startClusters returns what stops them, even with an error.
func startClusters(ctx context.Context, accounts []string, dir, kubeconfig string) (stop func(), err error) {
	clusters, contexts := make([]*testbed.Cluster, len(accounts)), make([]testbed.Context, len(accounts))
	var group errgroup.Group
	for i, name := range accounts {
		group.Go(func() (err error) {
			if clusters[i], err = testbed.StartCluster(ctx, name, filepath.Join(dir, name)); err == nil {
				contexts[i] = testbed.Context{Name: name, Config: clusters[i].Config}
			}
			return err
		})
	}
	if err = group.Wait(); err == nil {
		err = testbed.WriteKubeconfig(kubeconfig, contexts...)
	}
	return func() {
		for _, cluster := range clusters {
			if cluster != nil {
				cluster.Stop()
			}
		}
	}, err
}

func play(ctx context.Context, url string) error {
	c, err := client.New(url, client.Options{User: "demo"})
	if err != nil {
		return err
	}
	// As in Orca, each stage is offered what the stages before it made.
	var offered []spinnaker.Artifact
	for _, stage := range []struct {
		title, account string
		manifests      []object
	}{
		{"An earlier release reached cluster-a only.", "cluster-a", []object{config("hello")}},
		{"Stage 1 deploys test-config and web to cluster-a.", "cluster-a", []object{config("hello again"), workload("web")}},
		{"Stage 2 deploys both to cluster-b, and is handed cluster-a's test-config-v001.", "cluster-b", []object{config("hello again"), workload("web")}},
		{"Stage 3 deploys worker alone to cluster-a, and is handed both clusters' artifacts.", "cluster-a", []object{workload("worker")}},
	} {
		fmt.Printf("\n%s\n", stage.title)
		result, err := c.Deploy(ctx, client.DeployRequest{Account: stage.account, Application: "shop", Manifests: stage.manifests, OptionalArtifacts: offered})
		if err != nil {
			return err
		}
		tell(result.Task)
		if err := c.WaitStable(ctx, result, func(spinnaker.Manifest) {}); err != nil {
			return err
		}
		fmt.Println("  stable")
		if _, err := c.Cleanup(ctx, result); err != nil {
			return err
		}
		if len(result.Task.Bindings) > 0 {
			offered = append(result.Output.CreatedArtifacts, offered...)
		}
	}
	return nil
}

// playRelease goes on from where the pipeline ended.
func playRelease(ctx context.Context, binary, url string) error {
	release, err := json.Marshal([]object{config("hello from 1.5"), workload("web")})
	if err != nil {
		return err
	}
	for _, step := range []struct{ title, command string }{
		{
			"Release 1.5 has a new image and new config, and goes to cluster-a.",
			"deploy -f - --app shop -a cluster-a --release 1.5 --image shop/web:1.5.0",
		},
		{
			"A promotion gives it to cluster-b, under that cluster's own numbers.",
			"promote --app shop --from cluster-a -a cluster-b --release 1.5",
		},
		{"A roll-back restores image and config together.", "rollback --app shop -a cluster-b"},
		{"Every deploy has left a revision, the pipeline's too.", "history --app shop"},
		{"This is what runs now.", "inventory"},
	} {
		fmt.Printf("\n%s\n$ clouddriver %s\n", step.title, step.command)
		cmd := exec.CommandContext(ctx, binary, append(strings.Fields(step.command), "--server", url)...)
		cmd.Env = append(os.Environ(), "CLOUDDRIVER_USER=demo")
		cmd.Stdin, cmd.Stdout, cmd.Stderr = bytes.NewReader(release), os.Stdout, os.Stderr
		if err := cmd.Run(); err != nil {
			return fmt.Errorf("clouddriver %s: %w", step.command, err)
		}
	}
	return nil
}

func tell(task apiv1.Task) {
	for _, change := range task.Changes {
		fmt.Printf("  %s %s %s\n", change.Outcome, change.Kind, change.Name)
	}
	for _, b := range task.Bindings {
		fmt.Printf("  bound %s to %s in %s, because %s (rule %q)\n", b.Name, b.Reference, task.Account, b.Reason, b.Rule)
	}
}

type object = map[string]any

func config(greeting string) object {
	return object{"apiVersion": "v1", "kind": "ConfigMap", "metadata": object{"name": "test-config"}, "data": object{"greeting": greeting}}
}

func workload(name string) object {
	labels := object{"app": name}
	return object{"apiVersion": "apps/v1", "kind": "Deployment", "metadata": object{"name": name}, "spec": object{
		"selector": object{"matchLabels": labels},
		"template": object{"metadata": object{"labels": labels}, "spec": object{
			"containers": []any{object{"name": "main", "image": "shop/" + name + ":1.4.2"}},
			"volumes":    []any{object{"name": "config", "configMap": object{"name": "test-config"}}},
		}},
	}}
}
