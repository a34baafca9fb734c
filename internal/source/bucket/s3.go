package bucket

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"strings"
	"sync"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	awsconfig "github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go"

	"github.com/clouddriver/clouddriver/internal/fault"
	"github.com/clouddriver/clouddriver/internal/outbound"
)

// defaultRegion is where a search starts; S3 answers with the right one.
const defaultRegion = "us-east-1"

// S3Options may all be left out, for AWS itself and the SDK's default credentials.
type S3Options struct {
	Region string
	// Endpoint is a host or a URL, for another server that speaks S3.
	Endpoint string
	// PathStyle puts the bucket in the path, and not in the host name.
	PathStyle     bool
	KeyID, Secret string
}

// S3 follows a bucket to its region.
type S3 struct {
	options S3Options

	mu     sync.Mutex
	client *s3.Client
}

// NewS3 fails if the endpoint is neither a host nor a URL.
func NewS3(o S3Options) (*S3, error) {
	if o.Endpoint != "" {
		if !strings.Contains(o.Endpoint, "://") {
			o.Endpoint = "https://" + o.Endpoint
		}
		if _, err := outbound.ParseServer(o.Endpoint); err != nil {
			return nil, err
		}
	}
	return &S3{options: o}, nil
}

// Open returns an object, and its size if the server gives one.
func (s *S3) Open(ctx context.Context, bucket, key string) (io.ReadCloser, int64, error) {
	// S3 takes dots literally, but a gateway in front of another server may not.
	if s.options.Endpoint != "" && outbound.HasDotSegment(key) {
		return nil, 0, fault.New(fault.Invalid, "the key has a dot segment")
	}
	client, err := s.connect(ctx)
	if err != nil {
		return nil, 0, err
	}
	input := &s3.GetObjectInput{Bucket: &bucket, Key: &key}
	object, err := client.GetObject(ctx, input)
	if region := regionIn(err); region != "" && region != client.Options().Region {
		object, err = client.GetObject(ctx, input, func(o *s3.Options) { o.Region = region })
	}
	if err != nil {
		return nil, 0, s3Failure(err)
	}
	return object.Body, aws.ToInt64(object.ContentLength), nil
}

// connect builds the client on first use. With keys in the options it does not
// touch the SDK's default chain, which may ask the cloud's metadata service.
func (s *S3) connect(ctx context.Context) (*s3.Client, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.client != nil {
		return s.client, nil
	}
	c := s.options
	var base aws.Config
	if c.KeyID != "" {
		base.Credentials = credentials.NewStaticCredentialsProvider(c.KeyID, c.Secret, "")
	} else {
		var err error
		// A web identity is exchanged in some region, so there has to be one.
		base, err = awsconfig.LoadDefaultConfig(ctx, awsconfig.WithRegion(c.Region), awsconfig.WithDefaultRegion(defaultRegion))
		if err != nil {
			return nil, fault.New(fault.Invalid, "read the AWS settings: %w", err)
		}
	}
	s.client = s3.NewFromConfig(base, func(o *s3.Options) {
		o.Region = cmp.Or(c.Region, o.Region, defaultRegion)
		o.UsePathStyle = c.PathStyle
		// Most other servers send no checksum.
		o.DisableLogOutputChecksumValidationSkipped = true
		if c.Endpoint != "" {
			o.BaseEndpoint = &c.Endpoint
		}
	})
	return s.client, nil
}

// regionIn returns where a refusal says that the bucket is.
func regionIn(err error) string {
	refused, ok := errors.AsType[*awshttp.ResponseError](err)
	if !ok || refused.HTTPStatusCode() != http.StatusMovedPermanently && refused.HTTPStatusCode() != http.StatusBadRequest {
		return ""
	}
	return refused.Response.Header.Get("X-Amz-Bucket-Region")
}

// s3Failure passes on S3's code for an error but not its message, which can
// quote the access key.
func s3Failure(err error) error {
	refused, answered := errors.AsType[*awshttp.ResponseError](err)
	reason, explained := errors.AsType[smithy.APIError](err)
	if !answered || !explained {
		return outbound.Unreachable(err)
	}
	status := refused.HTTPStatusCode()
	return fault.New(outbound.CodeOf(status), "S3 answered %d %s", status, reason.ErrorCode())
}
