package account

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/clouddriver/clouddriver/internal/config"
	"github.com/clouddriver/clouddriver/internal/fault"
)

// Provider is go-clouddriver's form of an account. It holds no credential:
// tokens come from Arcade. The bearerToken that go-clouddriver takes, and never
// uses, is dropped.
type Provider struct {
	Name string `json:"name"`
	Host string `json:"host"`
	// CAData is PEM in base64. When it is empty, the system's authorities count.
	CAData        string `json:"caData"`
	TokenProvider string `json:"tokenProvider,omitempty"`
	// Namespace is the older way to give one of Namespaces, and replaces them.
	Namespace   string   `json:"namespace,omitempty"`
	Namespaces  []string `json:"namespaces,omitempty"`
	Permissions struct {
		Read  []string `json:"read"`
		Write []string `json:"write"`
	} `json:"permissions"`
}

// Definition checks a provider and returns it in the form that is stored.
func (p Provider) Definition() (Definition, error) {
	if strings.TrimSpace(p.Namespace) != "" {
		p.Namespaces = []string{p.Namespace}
	}
	p.Namespace, p.TokenProvider = "", cmp.Or(p.TokenProvider, "google")
	read, write := append([]string{}, p.Permissions.Read...), append([]string{}, p.Permissions.Write...)
	p.Permissions.Read, p.Permissions.Write = read, write
	for _, group := range write {
		if !slices.ContainsFunc(read, func(reader string) bool { return strings.EqualFold(reader, group) }) {
			return Definition{}, fault.New(fault.Invalid, "provider %s: the write group %s must be a read group too", p.Name, group)
		}
	}
	if slices.ContainsFunc(p.Namespaces, func(namespace string) bool { return strings.TrimSpace(namespace) == "" }) {
		return Definition{}, fault.New(fault.Invalid, "provider %s: one of its namespaces is blank", p.Name)
	}
	// Text always encodes.
	asAccount, _ := json.Marshal(config.Account{Name: p.Name, Namespaces: p.Namespaces, Permissions: map[string][]string{"READ": read, "WRITE": write}})
	account, _, err := config.DecodeAccount(asAccount)
	if err != nil {
		return Definition{}, fault.New(fault.Invalid, "provider %s: %w", p.Name, err)
	}
	return Definition{Account: account, Provider: &p}, nil
}

func (p *Provider) server() (*url.URL, error) {
	address := p.Host
	if !strings.Contains(address, "://") {
		address = "https://" + address
	}
	server, err := url.Parse(address)
	if err != nil || server.Hostname() == "" || server.User != nil || server.Scheme != "https" && server.Scheme != "http" {
		return nil, errors.New("host must be an API server's address, such as https://10.0.0.1")
	}
	return server, nil
}

func (p *Provider) find(a *arcade) (way, error) {
	server, err := p.server()
	if err != nil {
		return way{}, err
	}
	if !a.allows(server) {
		return way{}, fmt.Errorf("its host %s is not an HTTPS server among clouddriver.arcade.allowedHosts", server)
	}
	authority, err := base64.StdEncoding.DecodeString(p.CAData)
	if err != nil {
		return way{}, fmt.Errorf("caData is not base64: %w", err)
	}
	return way{cluster: &clientcmdapi.Cluster{Server: server.String(), CertificateAuthorityData: authority}, tokens: a.tokens(p.TokenProvider)}, nil
}
