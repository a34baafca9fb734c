package config

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/clouddriver/clouddriver/internal/textfile"
	"github.com/clouddriver/clouddriver/internal/yamlfile"
)

const goArtifactsFolder = "/opt/spinnaker/artifacts/config"

// goClouddriver reads what is left of go-clouddriver's settings once aliases
// and database have had theirs.
func (l *loader) goClouddriver() {
	for _, name := range []string{"KUBERNETES_USE_DISK_CACHE", "VERBOSE_REQUEST_LOGGING"} {
		if l.env.get(name) == "true" {
			l.notices = append(l.notices, name+": this variable of go-clouddriver has no effect here")
		}
	}
	migrating := l.config.Service.Defaults == DefaultsGoClouddriver || l.env.get("ARCADE_API_KEY") != ""
	if migrating && !l.root.at("services.fiat.enabled").given() {
		l.notices = append(l.notices,
			"FIAT_URL: not set, so Fiat is off; go-clouddriver would have asked http://spin-fiat.spinnaker:7003")
	}
	folder := l.env.get("ARTIFACTS_CREDENTIALS_CONFIG_DIR")
	if folder == "" && missing(goArtifactsFolder) {
		return
	}
	if err := l.goArtifacts(cmp.Or(folder, goArtifactsFolder)); err != nil {
		l.errs = append(l.errs, fmt.Errorf("ARTIFACTS_CREDENTIALS_CONFIG_DIR: %w", err))
	}
}

// goArtifactAccount is one of go-clouddriver's files. Its text is literal: a
// password there may look like a placeholder.
type goArtifactAccount struct {
	Name       string   `json:"name"`
	Types      []string `json:"types"`
	Repository string   `json:"repository"`
	Username   string   `json:"username"`
	Password   string   `json:"password"`
	Token      string   `json:"token"`
	BaseURL    string   `json:"baseURL"`
	Enterprise bool     `json:"enterprise"`
	JSONPath   string   `json:"jsonPath"`
}

func (l *loader) goArtifacts(folder string) error {
	entries, err := os.ReadDir(folder)
	if err != nil {
		return err
	}
	l.files.note(folder)
	files := map[string]string{}
	for _, entry := range entries {
		path := filepath.Join(folder, entry.Name())
		if strings.HasPrefix(entry.Name(), ".") || isFolder(path) {
			continue
		}
		l.files.note(path)
		data, err := textfile.ReadFile(path)
		if err != nil {
			return err
		}
		// This finds what encoding/json would turn into U+FFFD, and gives an error its line.
		if _, err := yamlfile.ParseJSON(path, data, fileLimits); err != nil {
			return err
		}
		var account goArtifactAccount
		if err := json.Unmarshal(data, &account); err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
		if account.Name == "" || len(account.Types) == 0 {
			return fmt.Errorf("%s: an artifact account needs a name and types", path)
		}
		if earlier, taken := files[strings.ToLower(account.Name)]; taken {
			return fmt.Errorf("%s: the name %s is taken by %s", path, account.Name, earlier)
		}
		files[strings.ToLower(account.Name)] = path
		for _, kind := range account.Types {
			notice, err := account.addTo(&l.config.Artifacts, kind)
			if err != nil {
				return fmt.Errorf("%s: %w", path, err)
			}
			if notice != "" {
				l.notices = append(l.notices, path+": "+notice)
			}
		}
	}
	return nil
}

// builtInAccounts names the account that serves a type with no set-up.
var builtInAccounts = map[string]string{
	"embedded/base64": "embedded-artifact", "remote/base64": "embedded-artifact", "custom/object": "custom-artifact",
	"docker/image": "docker-registry", "front50/pipelineTemplate": "front50ArtifactCredentials",
}

func (p *ArtifactProvider[A]) add(account A) {
	p.Enabled = true
	p.Accounts = append(p.Accounts, account)
}

func (g goArtifactAccount) addTo(a *Artifacts, kind string) (notice string, err error) {
	switch kind {
	case "http/file":
		a.HTTP.add(FileAccount{Name: g.Name})
		return "Spinnaker's default urlRestrictions now apply; to change them, move the account to artifacts.http", nil
	case "github/file":
		account, err := g.gitHub()
		a.GitHub.add(account)
		return "", err
	case "git/repo":
		a.GitRepo.Enabled = true
		a.GitRepo.Accounts = append(a.GitRepo.Accounts, GitAccount{Name: g.Name, Token: g.Token})
	case "helm/chart":
		a.Helm.add(HelmAccount{Name: g.Name, Repository: g.Repository, Username: g.Username, Password: g.Password})
	case "gcs/object":
		a.GCS.add(GCSAccount{Name: g.Name, JSONPath: g.JSONPath})
	default:
		builtIn := builtInAccounts[kind]
		if strings.HasPrefix(kind, "kubernetes/") {
			builtIn = "kubernetes"
		}
		if builtIn == "" {
			return "the type " + kind + " is ignored; go-clouddriver could not fetch it either", nil
		}
		if builtIn != g.Name {
			return "the type " + kind + " is served by the built-in account " + builtIn + ", not by " + g.Name, nil
		}
	}
	return "", nil
}

// gitHub keeps go-clouddriver's rule that the token goes to one server only.
func (g goArtifactAccount) gitHub() (FileAccount, error) {
	base := "https://api.github.com"
	if g.Enterprise {
		base = g.BaseURL
	}
	u, err := url.Parse(base)
	if err != nil || u.Hostname() == "" {
		return FileAccount{}, errors.New("an enterprise account needs a URL in baseURL")
	}
	return FileAccount{Name: g.Name, Token: g.Token, UseContentAPI: true, URLRestrictions: URLRestrictions{
		AllowedSchemes:        []string{u.Scheme},
		AllowedDomains:        []string{regexp.QuoteMeta(u.Hostname())},
		AllowedHostnamesRegex: ".+",
		ExcludedDomains:       []string{},
	}}, nil
}
