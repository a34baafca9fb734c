package client_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"time"

	"github.com/clouddriver/clouddriver/pkg/client"
)

// Deploy to one account after another, as a pipeline does.
func Example() {
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Minute)
	defer cancel()
	c, err := client.New(os.Getenv("CLOUDDRIVER_SERVER"), client.Options{User: "ada"})
	if err != nil {
		log.Fatal(err)
	}
	config := map[string]any{
		"apiVersion": "v1", "kind": "ConfigMap",
		"metadata": map[string]any{"name": "settings"},
		"data":     map[string]any{"theme": "dark"},
	}
	for _, account := range []string{"east", "west"} {
		deployed, err := c.Deploy(ctx, client.DeployRequest{Account: account, Application: "blog", Manifests: []map[string]any{config}})
		if err != nil {
			log.Fatal(err)
		}
		if err := c.WaitStable(ctx, deployed, nil); err != nil {
			log.Fatal(err)
		}
		if _, err := c.Cleanup(ctx, deployed); err != nil {
			log.Fatal(err)
		}
	}
	for version, err := range c.Artifacts(ctx, client.ArtifactFilter{Application: "blog"}) {
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(version.Account, version.Reference, version.User)
	}
	// Output:
	// east settings-v000 ada
	// west settings-v000 ada
}

// Any operation can be sent by name. One that fails gives a TaskError.
func ExampleClient_Run() {
	c, err := client.New(os.Getenv("CLOUDDRIVER_SERVER"), client.Options{})
	if err != nil {
		log.Fatal(err)
	}
	_, err = c.Run(context.Background(), client.Operation{Name: "scaleManifest", Fields: map[string]any{
		"account": "east", "location": "default", "manifestName": "deployment no-such-thing", "replicas": 3,
	}})
	if failed, ok := errors.AsType[*client.TaskError](err); ok {
		fmt.Println(failed.Task.Operation, failed.Task.State)
	}
	// Output: scaleManifest failed
}

func ExampleClient_Plan() {
	c, err := client.New(os.Getenv("CLOUDDRIVER_SERVER"), client.Options{})
	if err != nil {
		log.Fatal(err)
	}
	plan, err := c.Plan(context.Background(), client.DeployRequest{Account: "east", Application: "wiki", Manifests: []map[string]any{
		{"apiVersion": "v1", "kind": "ConfigMap", "metadata": map[string]any{"name": "pages"}},
	}})
	if err != nil {
		log.Fatal(err)
	}
	for _, change := range plan.Changes {
		fmt.Println(change.Name, change.Outcome)
	}
	// Output: pages-v000 created
}

// An account that could not be read is an error, so it cannot pass for no drift.
func ExampleClient_Drift() {
	c, err := client.New(os.Getenv("CLOUDDRIVER_SERVER"), client.Options{})
	if err != nil {
		log.Fatal(err)
	}
	count := 0
	for drift, err := range c.Drift(context.Background(), client.Scope{Application: "blog"}) {
		if err != nil {
			log.Fatal(err)
		}
		count += len(drift.Differences)
	}
	fmt.Println(count, "differences")
	// Output: 0 differences
}
