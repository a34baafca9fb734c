package source

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/clouddriver/clouddriver/internal/config"
	"github.com/clouddriver/clouddriver/internal/fault"
	"github.com/clouddriver/clouddriver/internal/source/bucket"
	"github.com/clouddriver/clouddriver/pkg/spinnaker"
)

// bucketName is checked because a bucket becomes part of a host name or a path.
var bucketName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]*$`)

// splitObject reads [scheme]bucket/name.
func splitObject(reference, scheme string) (bucket, name string, err error) {
	bucket, name, _ = strings.Cut(strings.TrimPrefix(reference, scheme), "/")
	if !bucketName.MatchString(bucket) || name == "" {
		return "", "", fault.New(fault.Invalid, "the reference must be %sBUCKET/NAME", scheme)
	}
	return bucket, name, nil
}

func newS3Account(c config.S3Account) (account, error) {
	if (c.AWSAccessKeyID == "") != (c.AWSSecretAccessKey == "") {
		return account{}, errors.New("awsAccessKeyId and awsSecretAccessKey must be given together")
	}
	options := bucket.S3Options{Region: c.Region, KeyID: c.AWSAccessKeyID, Secret: c.AWSSecretAccessKey}
	if c.APIEndpoint != "" {
		options.Endpoint = c.APIEndpoint
		options.PathStyle = true
		options.Region = cmp.Or(c.APIRegion, c.Region)
	}
	client, err := bucket.NewS3(options)
	if err != nil {
		return account{}, fmt.Errorf("apiEndpoint is %w", err)
	}
	fetch := func(ctx context.Context, a spinnaker.Artifact, _ string) (content, error) {
		name, key, err := splitObject(a.Reference, "s3://")
		if err != nil {
			return content{}, err
		}
		body, size, err := client.Open(ctx, name, key)
		if err != nil {
			return content{}, fmt.Errorf("s3://%s/%s: %w", name, key, err)
		}
		return content{body, size}, nil
	}
	return newAccount(c.Name, "s3", fetch, typeS3), nil
}

func newGCSAccount(c config.GCSAccount) (account, error) {
	client, err := bucket.NewGCS(c.APIEndpoint, c.JSONPath)
	if err != nil {
		return account{}, fmt.Errorf("apiEndpoint is %w", err)
	}
	fetch := func(ctx context.Context, a spinnaker.Artifact, _ string) (content, error) {
		name, object, err := splitObject(a.Reference, "gs://")
		if err != nil {
			return content{}, err
		}
		var generation string
		if i := strings.LastIndexByte(object, '#'); i >= 0 {
			object, generation = object[:i], object[i+1:]
			if _, err := strconv.ParseUint(generation, 10, 63); err != nil {
				return content{}, fault.New(fault.Invalid, "the generation %q is not a number", generation)
			}
		}
		body, size, err := client.Open(ctx, name, object, generation)
		return content{body, size}, err
	}
	return newAccount(c.Name, "gcs", fetch, typeGCS), nil
}
