package config

import (
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/url"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/clouddriver/clouddriver/pkg/apiv1"
)

var (
	logLevels        = []string{"debug", "info", "warn", "error"}
	logFormats       = []string{"json", "text"}
	fieldValidations = []string{"Strict", "Warn", "Ignore"}
	tagKinds         = []string{"hash", "floating"}
	versionings      = []string{string(apiv1.VersionAlways), string(apiv1.VersionNever), string(apiv1.VersionAuto)}
)

// Validate reports every setting that the service cannot run with. It reads no
// file and contacts no server.
func (c *Config) Validate() error {
	var p problems
	p.service(&c.Service)
	p.oneOf("kubernetes.artifactBinding.dockerImage", c.Kubernetes.ArtifactBinding.DockerImage, MatchNameAndTag, MatchNameOnly)
	if fiat := c.Services.Fiat; fiat.Enabled {
		p.webURL("services.fiat.baseUrl", fiat.BaseURL)
		p.require(min(fiat.ConnectTimeoutMs, fiat.ReadTimeoutMs, fiat.Cache.ExpiresAfterWriteSeconds, fiat.Cache.MaxEntries) >= 0,
			"services.fiat", "timeouts and cache settings cannot be negative")
	}
	if c.Services.Front50.Enabled {
		p.webURL("services.front50.baseUrl", c.Services.Front50.BaseURL)
	}
	if c.Kubernetes.Enabled {
		p.accounts(c.Kubernetes.Accounts)
	}
	for i, account := range c.DockerRegistry.Accounts {
		p.permissions(fmt.Sprintf("dockerRegistry.accounts[%d].permissions", i), account.Permissions)
	}
	return errors.Join(p...)
}

// problems each start with the key that they are about.
type problems []error

func (p *problems) require(ok bool, path, otherwise string) {
	if !ok {
		*p = append(*p, fmt.Errorf("%s: %s", path, otherwise))
	}
}

func (p *problems) oneOf(path, value string, allowed ...string) {
	p.require(slices.Contains(allowed, value), path, fmt.Sprintf("%q is not one of %s", value, strings.Join(allowed, ", ")))
}

func (p *problems) permissions(path string, permissions map[string][]string) {
	for _, authorization := range slices.Sorted(maps.Keys(permissions)) {
		p.oneOf(path, authorization, "READ", "WRITE", "EXECUTE", "CREATE")
	}
}

func (p *problems) accounts(accounts []Account) {
	seen := map[string]bool{}
	for i, account := range accounts {
		path := fmt.Sprintf("kubernetes.accounts[%d]", i)
		p.require(account.Name == "" || !seen[account.Name], path+".name",
			strconv.Quote(account.Name)+" is the name of an earlier account")
		seen[account.Name] = true
		if account.Name == "" {
			p.require(false, path+".name", "is missing; lists do not merge, so one source must give all of an account")
			continue
		}
		for _, err := range account.problems() {
			*p = append(*p, fmt.Errorf("%s.%w", path, err))
		}
	}
}

func (p *problems) service(s *Service) {
	_, port, err := net.SplitHostPort(s.Listen)
	p.require(err == nil && isPort(port), "clouddriver.listen",
		fmt.Sprintf("%q is not a host and a port, as in 127.0.0.1:7002", s.Listen))
	p.database("clouddriver.database", s.Database)
	if s.MigrationDatabase != "" {
		p.database("clouddriver.migrationDatabase", s.MigrationDatabase)
		p.require(strings.HasPrefix(s.Database, "mysql://") && strings.HasPrefix(s.MigrationDatabase, "mysql://"),
			"clouddriver.migrationDatabase", "it and clouddriver.database must both be MySQL")
	}
	p.encryptionKey("clouddriver.encryptionKey", s.EncryptionKey)
	p.encryptionKey("clouddriver.previousEncryptionKey", s.PreviousEncryptionKey)
	p.oneOf("clouddriver.defaults", s.Defaults, DefaultsSpinnaker, DefaultsGoClouddriver)
	p.oneOf("clouddriver.log.level", s.Log.Level, logLevels...)
	p.oneOf("clouddriver.log.format", s.Log.Format, logFormats...)
	p.oneOf("clouddriver.apply.fieldValidation", s.Apply.FieldValidation, fieldValidations...)
	p.require((s.TLS.CertFile == "") == (s.TLS.KeyFile == ""), "clouddriver.tls", "needs both certFile and keyFile")
	p.require(s.TLS.ClientCAFile == "" || s.TLS.CertFile != "", "clouddriver.tls.clientCAFile", "needs certFile and keyFile")
	p.cloudLogins(s.Accounts.CloudLogins)
	p.auth(s.Auth, s.TLS)
	if s.Arcade.URL != "" {
		p.webURL("clouddriver.arcade.url", s.Arcade.URL)
	}
	p.numbers("clouddriver", reflect.ValueOf(s).Elem())
}

func (p *problems) encryptionKey(path, text string) {
	secret, err := base64.StdEncoding.DecodeString(strings.TrimSpace(text))
	p.require(text == "" || err == nil && len(secret) == 32, path,
		"is not 32 bytes in base64; `openssl rand -base64 32` makes a key")
}

// For these, zero means "do not wait". Any other number must be above it.
var mayBeZero = []string{
	"clouddriver.tasks.drain", "clouddriver.clusters.retryFor", "clouddriver.limits.heldPolls", "clouddriver.limits.orcaHolds",
}

func (p *problems) numbers(path string, v reflect.Value) {
	switch {
	case v.Kind() == reflect.Struct:
		for _, f := range fieldsOf(v) {
			p.numbers(childPath(path, f.name), f.value)
		}
	case v.CanInt() && slices.Contains(mayBeZero, path):
		p.require(v.Int() >= 0, path, "cannot be negative")
	case v.CanInt():
		p.require(v.Int() > 0, path, "must be more than zero")
	}
}

func isPort(text string) bool {
	_, err := strconv.ParseUint(text, 10, 16)
	return err == nil
}

// No message about a URL repeats it, since it may hold a password.
func (p *problems) webURL(path, text string) {
	u, err := url.Parse(text)
	p.require(err == nil && (u.Scheme == "http" || u.Scheme == "https") && u.Hostname() != "", path,
		"needs an http:// or https:// URL")
}

func (p *problems) database(path, text string) {
	const forms = "; use sqlite://PATH or mysql://user:password@host:port/name"
	if file, ok := strings.CutPrefix(text, "sqlite://"); ok {
		p.require(file != "", path, "names no file"+forms)
		return
	}
	u, err := url.Parse(text)
	switch {
	case !strings.HasPrefix(text, "mysql://"):
		p.require(false, path, "has an unknown scheme"+forms)
	case err != nil:
		p.require(false, path, "is not a URL (percent-encode special characters in the password)"+forms)
	default:
		p.require(u.User.Username() != "", path, "has no user"+forms)
		p.require(u.Hostname() != "", path, "has no host"+forms)
		p.require(strings.TrimPrefix(u.Path, "/") != "", path, "has no database name"+forms)
	}
}
