package cloudtest

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"
)

// The keys of an IAM user, and the external ID that the role "partner" requires.
const (
	AWSKeyID   = "AKIDEXAMPLE"
	AWSSecret  = "secret-of-the-aws-user"
	ExternalID = "agreed"
)

// RoleARN returns the ARN of a role. Any but "forbidden" can be assumed.
func RoleARN(name string) string { return "arn:aws:iam::111122223333:role/" + name }

// sts serves AssumeRole and AssumeRoleWithWebIdentity. An assumed role is "caller>role".
func (c *Cloud) sts(w http.ResponseWriter, r *http.Request) {
	action, role := r.PostFormValue("Action"), path.Base(r.PostFormValue("RoleArn"))
	refuse := func(code string) {
		w.WriteHeader(http.StatusForbidden)
		// A careless server quotes what it was sent.
		_, _ = fmt.Fprintf(w, `<ErrorResponse><Error><Type>Sender</Type><Code>%s</Code><Message>%s %s</Message></Error></ErrorResponse>`,
			code, r.PostFormValue("WebIdentityToken"), r.Header.Get("X-Amz-Security-Token"))
	}
	_, credential, _ := strings.Cut(r.Header.Get("Authorization"), "AWS4-HMAC-SHA256 Credential=")
	keyID, _, _ := strings.Cut(credential, "/")
	caller, err := c.find(keyID)
	switch {
	case r.PostFormValue("Version") != "2011-06-15" || len(r.PostFormValue("RoleSessionName")) < 2 || r.PostFormValue("RoleArn") != RoleARN(role):
		refuse("ValidationError")
	case action == "AssumeRoleWithWebIdentity" && !c.isPodToken(r.PostFormValue("WebIdentityToken")):
		refuse("InvalidIdentityToken")
	case role == "forbidden", role == "partner" && r.PostFormValue("ExternalId") != ExternalID:
		refuse("AccessDenied")
	case action == "AssumeRoleWithWebIdentity":
		c.sendKeys(w, action, "web>"+role)
	case action != "AssumeRole":
		refuse("InvalidAction")
	case err != nil || caller.session != r.Header.Get("X-Amz-Security-Token"):
		refuse("InvalidClientTokenId")
	default:
		c.sendKeys(w, action, caller.who+">"+role)
	}
}

// podIdentityAgent serves the keys of the role "agent" to the pod, in the form of container credentials.
func (c *Cloud) podIdentityAgent(w http.ResponseWriter, r *http.Request) {
	if token := r.Header.Get("Authorization"); !c.isPodToken(token) {
		sendJSON(w, http.StatusBadRequest, map[string]any{"code": "InvalidTokenException", "message": token})
		return
	}
	g := grant{who: "agent", secret: c.newSecret(), session: c.newSecret()}
	keyID, expires := c.issue(g)
	sendJSON(w, http.StatusOK, map[string]any{
		"AccessKeyId": keyID, "SecretAccessKey": g.secret, "Token": g.session, "Expiration": expires.UTC(),
	})
}

func (c *Cloud) sendKeys(w http.ResponseWriter, action, who string) {
	g := grant{who: who, secret: c.newSecret(), session: c.newSecret()}
	keyID, expires := c.issue(g)
	w.Header().Set("Content-Type", "text/xml")
	_, _ = fmt.Fprintf(w, `<%[1]sResponse xmlns="https://sts.amazonaws.com/doc/2011-06-15/"><%[1]sResult><Credentials>
<AccessKeyId>%s</AccessKeyId><SecretAccessKey>%s</SecretAccessKey><SessionToken>%s</SessionToken><Expiration>%s</Expiration>
</Credentials></%[1]sResult></%[1]sResponse>`, action, keyID, g.secret, g.session, expires.UTC().Format("2006-01-02T15:04:05.000Z"))
}

// tokenParameters are all that EKS allows in a token.
var tokenParameters = []string{
	"action", "version", "x-amz-algorithm", "x-amz-credential", "x-amz-date", "x-amz-expires", "x-amz-security-token",
	"x-amz-signature", "x-amz-signedheaders",
}

// identifyAWS makes the checks of aws-iam-authenticator's verifier, which EKS runs, and then
// those of STS. It calls no host, and returns "who in region".
func (c *Cloud) identifyAWS(token, cluster string) (string, error) {
	if len("k8s-aws-v1."+token) > 4096 {
		return "", errors.New("it is too long")
	}
	text, err := base64.RawURLEncoding.DecodeString(token)
	if err != nil {
		return "", err
	}
	signed, err := url.Parse(string(text))
	if err != nil {
		return "", err
	}
	query := signed.Query()
	for name, values := range query {
		if !slices.Contains(tokenParameters, strings.ToLower(name)) || len(values) != 1 {
			return "", fmt.Errorf("the parameter %s is not allowed", name)
		}
	}
	signedAt, _ := time.Parse("20060102T150405Z", query.Get("X-Amz-Date"))
	seconds, notANumber := strconv.Atoi(query.Get("X-Amz-Expires"))
	keyID, scope, _ := strings.Cut(query.Get("X-Amz-Credential"), "/")
	g, err := c.find(keyID)
	_, region, _ := strings.Cut(strings.TrimSuffix(scope, "/sts/aws4_request"), "/")
	switch {
	case signed.Scheme != "https" || signed.Host != "sts."+region+".amazonaws.com":
		return "", fmt.Errorf("%s is not the public endpoint of STS in %s", signed.Host, region)
	case signed.Path != "/" || query.Get("Action") != "GetCallerIdentity" || query.Get("Version") != "2011-06-15":
		return "", errors.New("it is not a call of GetCallerIdentity")
	case notANumber != nil || seconds < 0 || seconds > 900 || time.Since(signedAt) > 15*time.Minute:
		return "", errors.New("it has no valid time")
	case query.Get("X-Amz-SignedHeaders") != "host;x-k8s-aws-id":
		return "", fmt.Errorf("it signs the headers %s", query.Get("X-Amz-SignedHeaders"))
	case err != nil:
		return "", err
	case query.Get("X-Amz-Security-Token") != g.session || !strings.HasSuffix(scope, "/sts/aws4_request"):
		return "", errors.New("its session or scope is wrong")
	case query.Get("X-Amz-Signature") != signature(signed, cluster, scope, g.secret):
		return "", errors.New("its signature is wrong")
	}
	return g.who + " in " + region, nil
}

// signature is Signature Version 4, worked out without the SDK.
func signature(signed *url.URL, cluster, scope, secret string) string {
	hash := func(text string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(text))) }
	mac := func(key []byte, text string) []byte {
		h := hmac.New(sha256.New, key)
		h.Write([]byte(text))
		return h.Sum(nil)
	}
	query := signed.Query()
	query.Del("X-Amz-Signature")
	request := strings.Join([]string{
		"GET", "/", strings.ReplaceAll(query.Encode(), "+", "%20"), "host:" + signed.Host, "x-k8s-aws-id:" + cluster, "", "host;x-k8s-aws-id", hash(""),
	}, "\n")
	key := []byte("AWS4" + secret)
	for part := range strings.SplitSeq(scope, "/") {
		key = mac(key, part)
	}
	return hex.EncodeToString(mac(key, strings.Join([]string{"AWS4-HMAC-SHA256", query.Get("X-Amz-Date"), scope, hash(request)}, "\n")))
}
