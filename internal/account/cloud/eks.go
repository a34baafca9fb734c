package cloud

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"regexp"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	awsconfig "github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	"github.com/aws/smithy-go"
	"github.com/aws/smithy-go/logging"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/clouddriver/clouddriver/internal/textfile"
)

// eksTokenLife is a minute less than EKS allows, for clocks that differ.
const eksTokenLife = 14 * time.Minute

var (
	awsProfiles    = []string{"AWS_PROFILE", "AWS_DEFAULT_PROFILE"}
	awsFiles       = []string{"AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE"}
	awsKeys        = []string{"AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"}
	awsWebIdentity = []string{"AWS_ROLE_ARN", "AWS_WEB_IDENTITY_TOKEN_FILE"}
	awsVariables   = slices.Concat(awsProfiles, awsFiles, awsKeys, awsWebIdentity,
		[]string{"AWS_ROLE_SESSION_NAME", "AWS_REGION", "AWS_DEFAULT_REGION"})
	awsLocal = slices.Concat(awsProfiles, awsFiles, []string{"--profile", "AWS_WEB_IDENTITY_TOKEN_FILE"})

	// awsHarmless has AWS_STS_REGIONAL_ENDPOINTS because EKS takes a token for any endpoint of its partition.
	awsHarmless = []string{
		"AWS_STS_REGIONAL_ENDPOINTS", "AWS_SDK_LOAD_CONFIG", "AWS_SDK_UA_APP_ID", "AWS_MAX_ATTEMPTS", "AWS_RETRY_MODE",
		"AWS_METADATA_SERVICE_TIMEOUT", "AWS_METADATA_SERVICE_NUM_ATTEMPTS",
		"AWS_DEFAULT_OUTPUT", "AWS_PAGER", "AWS_CLI_AUTO_PROMPT", "AWS_IAM_AUTHENTICATOR_LOG_VERBOSITY",
	}
)

var awsCLI = program{
	subcommand: []string{"eks", "get-token"},
	honoured: options{
		// The CLI takes the start of a flag, and "aws eks update-kubeconfig" writes --role.
		flags:     []string{"cluster-name", "cluster-id", "role-arn", "role", "external-id", "region", "profile"},
		variables: awsVariables,
	},
	harmless: options{
		flags:     []string{"output", "color", "cli-binary-format", "cli-connect-timeout", "cli-read-timeout"},
		switches:  []string{"debug", "no-paginate", "no-cli-pager", "no-cli-auto-prompt"},
		variables: awsHarmless,
	},
	local: awsLocal,
	login: func(e entry) (*Login, error) {
		err := cmp.Or(
			e.refuseBoth([]string{"--cluster-name"}, []string{"--cluster-id"}),
			e.refuseBoth([]string{"--role-arn"}, []string{"--role"}),
		)
		if err != nil {
			return nil, err
		}
		role := awsRole{e.first("--role-arn", "--role"), e["--external-id"], "EKSGetTokenAuth"}
		return eksLogin(e, e.first("--cluster-id", "--cluster-name"), awsIdentity{profileRoleFirst: true}, role)
	},
}

const (
	authenticatorCluster = "KUBERNETES_AWS_AUTHENTICATOR_CLUSTER_ID"
	authenticatorRole    = "DEFAULT_ROLE"
)

var awsAuthenticator = program{
	subcommand: []string{"token"},
	honoured: options{
		flags:     []string{"cluster-id i", "role r", "external-id e", "session-name s", "region"},
		variables: append([]string{authenticatorCluster, authenticatorRole}, awsVariables...),
	},
	harmless: options{
		flags:     []string{"log-format l", "log-verbosity v", "feature-gates"},
		switches:  []string{"cache"},
		variables: awsHarmless,
	},
	local: awsLocal,
	login: func(e entry) (*Login, error) {
		arn := cmp.Or(e.first("--role", authenticatorRole), inherited(authenticatorRole))
		role := awsRole{arn, e["--external-id"], cmp.Or(e["--session-name"], "clouddriver")}
		cluster := cmp.Or(e.first("--cluster-id", authenticatorCluster), inherited(authenticatorCluster))
		return eksLogin(e, cluster, awsIdentity{}, role)
	},
}

// regionPattern is checked because a region becomes part of a host name.
var regionPattern = regexp.MustCompile(`^[a-z0-9-]*$`)

// awsIdentity is where an entry's first credentials come from. With none of its
// fields, that is the SDK's own search: variables, web identity, files, pod identity, the node.
type awsIdentity struct {
	region                               string
	keyID, secret, sessionToken          string
	profile, configFile, credentialsFile string
	webTokenFile, webRole, webSession    string
	// profileRoleFirst lets a profile's role_arn beat the pod's web identity, as the CLI does and the SDK does not.
	profileRoleFirst bool
}

type awsRole struct{ arn, externalID, session string }

// read fills in what the entry chooses.
func (id *awsIdentity) read(e entry) error {
	id.region = e.first("--region", "AWS_REGION", "AWS_DEFAULT_REGION")
	id.profile = cmp.Or(e["--profile"], e.first(awsProfiles...))
	id.configFile = e["AWS_CONFIG_FILE"]
	id.credentialsFile = e["AWS_SHARED_CREDENTIALS_FILE"]
	renamesPodSession := id.profile == "" && e["AWS_ROLE_SESSION_NAME"] != "" && inherited("AWS_ROLE_ARN") != ""
	switch {
	case !regionPattern.MatchString(id.region):
		return errors.New("needs a region such as eu-west-1")
	case e["--profile"] != "":
		// The flag beats every variable.
	case e.first(awsKeys...) != "":
		id.keyID, id.secret, id.sessionToken = e["AWS_ACCESS_KEY_ID"], e["AWS_SECRET_ACCESS_KEY"], e["AWS_SESSION_TOKEN"]
		if id.keyID == "" || id.secret == "" {
			return errors.New("needs both AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY")
		}
	case e.first(awsWebIdentity...) != "", renamesPodSession:
		variable := func(name string) string { return cmp.Or(e[name], inherited(name)) }
		id.webRole = variable("AWS_ROLE_ARN")
		id.webTokenFile = variable("AWS_WEB_IDENTITY_TOKEN_FILE")
		id.webSession = variable("AWS_ROLE_SESSION_NAME")
		if id.webTokenFile == "" || id.webRole == "" {
			return errors.New("needs both AWS_ROLE_ARN and AWS_WEB_IDENTITY_TOKEN_FILE")
		}
		// The two programs differ over which of these wins.
		return e.refuseBoth(awsProfiles, awsWebIdentity)
	}
	return nil
}

func eksLogin(e entry, cluster string, id awsIdentity, role awsRole) (*Login, error) {
	if cluster == "" {
		return nil, errors.New("needs the cluster's name")
	}
	if err := id.read(e); err != nil {
		return nil, err
	}
	// Each stage is shared, so a thousand clusters that have one role assume it once.
	signer := shared(id.fetch, id, inherited("AWS_ENDPOINT_URL_STS"))
	if role.arn != "" {
		signer = shared(role.assumedBy(signer), signer.id, role)
	}
	return &Login{
		Cloud: "eks", Borrowed: id.keyID == "", Roles: nonEmpty(e["AWS_ROLE_ARN"], role.arn),
		tokens: shared(eksToken(signer, cluster), signer.id, cluster),
	}, nil
}

// load reads the files afresh each time, since keys are rotated.
func (id awsIdentity) load(ctx context.Context) (aws.Config, error) {
	return awsconfig.LoadDefaultConfig(ctx, func(o *awsconfig.LoadOptions) error {
		o.Region, o.DefaultRegion = id.region, "us-east-1"
		o.SharedConfigProfile = id.profile
		o.HTTPClient, o.Logger = awshttp.NewBuildableClient(), logging.Nop{}
		if id.configFile != "" {
			o.SharedConfigFiles = []string{id.configFile}
		}
		if id.credentialsFile != "" {
			o.SharedCredentialsFiles = []string{id.credentialsFile}
		}
		if id.keyID != "" {
			o.Credentials = credentials.NewStaticCredentialsProvider(id.keyID, id.secret, id.sessionToken)
		}
		return nil
	})
}

// profileWithRole returns the profile in use if it assumes a role and no keys in the variables come before it, or "".
func profileWithRole(settings aws.Config) string {
	var name string
	for _, source := range settings.ConfigSources {
		switch source := source.(type) {
		case awsconfig.EnvConfig:
			if source.Credentials.HasKeys() {
				return ""
			}
		case awsconfig.SharedConfig:
			if source.RoleARN != "" && source.WebIdentityTokenFile == "" {
				name = source.Profile
			}
		}
	}
	return name
}

func (id awsIdentity) fetch(ctx context.Context, _ bool) (expiring[aws.Config], error) {
	settings, err := id.load(ctx)
	if name := profileWithRole(settings); name != "" && id.profileRoleFirst && id.profile == "" {
		// The SDK puts a profile first only if it is named.
		id.profile = name
		settings, err = id.load(ctx)
	}
	if err != nil {
		return expiring[aws.Config]{}, awsFailure("read the AWS settings", err)
	}
	if client, ok := settings.HTTPClient.(*awshttp.BuildableClient); ok {
		// Otherwise each STS client would have connections of its own.
		settings.HTTPClient = client.Freeze()
	}
	provider := settings.Credentials
	if id.webRole != "" {
		provider = stscreds.NewWebIdentityRoleProvider(sts.NewFromConfig(settings), id.webRole, tokenFile(id.webTokenFile),
			func(o *stscreds.WebIdentityRoleOptions) { o.RoleSessionName = id.webSession })
	}
	return withKeys(ctx, settings, provider, "get AWS credentials")
}

// tokenFile is the SDK's IdentityTokenFile with an error that keeps its type.
type tokenFile string

func (f tokenFile) GetIdentityToken() ([]byte, error) { return textfile.ReadFile(string(f)) }

func (r awsRole) assumedBy(base *cache[aws.Config]) fetcher[aws.Config] {
	return func(ctx context.Context, refused bool) (expiring[aws.Config], error) {
		from, err := base.source(ctx, refused)
		if err != nil {
			return from, err
		}
		provider := stscreds.NewAssumeRoleProvider(sts.NewFromConfig(from.value), r.arn, func(o *stscreds.AssumeRoleOptions) {
			o.RoleSessionName, o.Duration = r.session, time.Hour
			if r.externalID != "" {
				o.ExternalID = &r.externalID
			}
		})
		return withKeys(ctx, from.value, provider, "assume the role "+r.arn)
	}
}

// withKeys returns settings that sign with the keys which the provider gives now.
func withKeys(
	ctx context.Context, settings aws.Config, provider aws.CredentialsProvider, action string,
) (expiring[aws.Config], error) {
	keys, err := provider.Retrieve(ctx)
	if err != nil {
		return expiring[aws.Config]{}, awsFailure(action, err)
	}
	if !keys.CanExpire {
		keys.Expires = time.Now().Add(unstatedLife)
	}
	settings.Credentials = credentials.NewStaticCredentialsProvider(keys.AccessKeyID, keys.SecretAccessKey, keys.SessionToken)
	return expiring[aws.Config]{settings, keys.Expires}, nil
}

// eksToken signs a call of GetCallerIdentity, which the cluster makes to learn who is asking. Signing sends nothing.
func eksToken(signer *cache[aws.Config], cluster string) fetcher[string] {
	return func(ctx context.Context, refused bool) (expiring[string], error) {
		keys, err := signer.source(ctx, refused)
		if err != nil {
			return expiring[string]{}, err
		}
		client := sts.NewFromConfig(keys.value, func(o *sts.Options) {
			// The cluster refuses a token for any host but AWS's public ones, whatever endpoint the service calls.
			o.BaseEndpoint = nil
			o.APIOptions = append(o.APIOptions,
				smithyhttp.SetHeaderValue("x-k8s-aws-id", cluster), smithyhttp.SetHeaderValue("X-Amz-Expires", "60"))
		})
		signed, err := sts.NewPresignClient(client).PresignGetCallerIdentity(ctx, &sts.GetCallerIdentityInput{})
		if err != nil {
			return expiring[string]{}, awsFailure("sign a token", err)
		}
		// A token dies with the keys that signed it.
		life := min(eksTokenLife, time.Until(keys.expires))
		token := "k8s-aws-v1." + base64.RawURLEncoding.EncodeToString([]byte(signed.URL))
		return expiring[string]{token, time.Now().Add(life)}, nil
	}
}

// awsFailure keeps only the causes that cannot quote a secret, as a credential_process's output would.
func awsFailure(action string, err error) error {
	if refusal, ok := errors.AsType[smithy.APIError](err); ok && codePattern.MatchString(refusal.ErrorCode()) {
		return fmt.Errorf("%s: AWS answered %s", action, refusal.ErrorCode())
	}
	if unanswered, ok := errors.AsType[*url.Error](err); ok {
		return fmt.Errorf("%s: %w", action, unanswered.Err)
	}
	if unreadable, ok := errors.AsType[*fs.PathError](err); ok {
		return fmt.Errorf("%s: %w", action, unreadable)
	}
	if missing, ok := errors.AsType[awsconfig.SharedConfigProfileNotExistError](err); ok {
		return fmt.Errorf("%s: there is no profile %s", action, missing.Profile)
	}
	if errors.Is(err, context.DeadlineExceeded) {
		return fmt.Errorf("%s: there was no answer in time", action)
	}
	return fmt.Errorf("%s: there are no usable keys, profile, web identity, pod identity or node role", action)
}
