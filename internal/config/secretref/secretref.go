// Package secretref fetches what Spinnaker's secret references name. It is
// apart from package config so that reading settings needs no cloud SDK.
//
// Credentials are the process's own, found as each provider's tools find them.
// No error holds any of a secret's contents.
package secretref

import (
	"context"
	"fmt"
	"time"

	"github.com/clouddriver/clouddriver/internal/config"
)

const timeout = 30 * time.Second

// Fetch returns the object that ref names. It is meant for config.Sources.Secrets.
func Fetch(ctx context.Context, ref config.SecretRef) (data []byte, err error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	var name string
	switch ref.Engine {
	case "k8s":
		name = "the Kubernetes Secret " + ref.Name
		data, err = fromKubernetes(ctx, ref)
	case "s3":
		name = "s3://" + ref.Bucket + "/" + ref.Object
		data, err = fromS3(ctx, ref)
	case "gcs":
		name = "gs://" + ref.Bucket + "/" + ref.Object
		data, err = fromGCS(ctx, ref)
	default:
		return nil, fmt.Errorf("the secret engine %q is not supported", ref.Engine)
	}
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", name, err)
	}
	return data, nil
}
