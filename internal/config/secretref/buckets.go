package secretref

import (
	"context"
	"fmt"
	"io"

	"github.com/clouddriver/clouddriver/internal/config"
	"github.com/clouddriver/clouddriver/internal/outbound"
	"github.com/clouddriver/clouddriver/internal/source/bucket"
)

const maxBytes = 16 << 20

func fromS3(ctx context.Context, ref config.SecretRef) ([]byte, error) {
	client, err := bucket.NewS3(bucket.S3Options{Region: ref.Region, Endpoint: ref.Endpoint, PathStyle: ref.PathStyle})
	if err != nil {
		return nil, fmt.Errorf("secrets.s3.endpointUrl is %w", err)
	}
	body, _, err := client.Open(ctx, ref.Bucket, ref.Object)
	if err != nil {
		return nil, err
	}
	return readAndClose(body)
}

func fromGCS(ctx context.Context, ref config.SecretRef) ([]byte, error) {
	client, err := bucket.NewGCS(ref.Endpoint, "")
	if err != nil {
		return nil, fmt.Errorf("secrets.gcs.endpointUrl is %w", err)
	}
	body, _, err := client.Open(ctx, ref.Bucket, ref.Object, "")
	if err != nil {
		return nil, err
	}
	return readAndClose(body)
}

func readAndClose(body io.ReadCloser) ([]byte, error) {
	defer func() { _ = body.Close() }()
	return outbound.ReadAll(body, maxBytes, "it")
}
