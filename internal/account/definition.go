package account

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/clouddriver/clouddriver/internal/config"
	"github.com/clouddriver/clouddriver/internal/fault"
)

// Type is the only type of account that can be stored.
const Type = "kubernetes"

// mask stands for a kubeconfig in replies. Sent back, it keeps the stored one.
const mask = "********"

// Definition is an account that came from outside the operator's files. It is
// not trusted with anything that this machine has.
type Definition struct {
	Account config.Account `json:"account"`
	// Provider is set if it came in go-clouddriver's form.
	Provider *Provider `json:"provider,omitempty"`
	// Command is a kubectlExecutable, which is refused like any command although
	// it would not be run.
	Command string `json:"command,omitempty"`
	// Imported says that nobody has changed it here since it was imported.
	Imported bool `json:"imported,omitempty"`
}

// Summary is a definition in Spinnaker's form, without its credentials.
type Summary struct {
	Type string `json:"type"`
	config.Account
}

// Decode reads a definition in Spinnaker's form. The notices name the keys that
// have no effect.
func Decode(body []byte) (def Definition, notices []string, err error) {
	var head struct{ Type, KubectlExecutable string }
	if json.Unmarshal(body, &head) != nil {
		return def, nil, fault.New(fault.Invalid, "an account must be a JSON object with a type and a name")
	}
	if head.Type != Type {
		return def, nil, fault.New(fault.Invalid, "accounts of type %q cannot be stored; the type must be %s", head.Type, Type)
	}
	def.Command = head.KubectlExecutable
	def.Account, notices, err = config.DecodeAccount(body)
	return def, notices, fault.Wrap(fault.Invalid, err)
}

// Summary returns what replies and the history may show.
func (d Definition) Summary() Summary {
	shown := Summary{Type, d.Account}
	// A reference says only where a secret is, except that noop's is the secret.
	hides := func(text string) bool { return config.IsReference(text) && !strings.Contains(text, ":noop!") }
	if shown.KubeconfigContents != "" && !hides(shown.KubeconfigContents) {
		shown.KubeconfigContents = mask
	}
	if config.IsReference(shown.KubeconfigFile) && !hides(shown.KubeconfigFile) {
		shown.KubeconfigFile = mask
	}
	return shown
}

// unmask puts back what a caller could not read and has therefore left as it was.
func (d *Definition) unmask(old *Definition) error {
	var kept config.Account
	if old != nil {
		kept = old.Account
	}
	for field, value := range map[*string]string{&d.Account.KubeconfigContents: kept.KubeconfigContents, &d.Account.KubeconfigFile: kept.KubeconfigFile} {
		if *field != mask {
			continue
		}
		if value == "" {
			return fault.New(fault.Invalid, "account %s: %s stands for the stored kubeconfig, and there is none", d.Account.Name, mask)
		}
		*field = value
	}
	return nil
}

// writers returns the roles that may write to the account.
func (d Definition) writers() []string {
	return slices.Concat(d.Account.Permissions["WRITE"], d.Account.RequiredGroupMembership)
}

// local names the first thing of this machine's that the definition itself would
// use. Its inline kubeconfig is left to localInKubeconfig.
func (d Definition) local() string {
	switch a := d.Account; {
	case d.Provider != nil:
		return ""
	case a.ServiceAccount:
		return "serviceAccount is this service's own identity"
	case config.IsReference(a.KubeconfigFile) || config.IsReference(a.KubeconfigContents):
		return "its kubeconfig is a reference to the operator's secrets"
	case a.KubeconfigFile != "":
		return "kubeconfigFile is a local file"
	case d.Command != "":
		return "kubectlExecutable is a command"
	case a.KubeconfigContents == "":
		return "without kubeconfigContents it would use this service's own identity"
	}
	return ""
}

// localInKubeconfig looks at unused entries too, since an edit of the context
// alone can bring them into use.
func localInKubeconfig(loaded *clientcmdapi.Config) string {
	for _, name := range slices.Sorted(maps.Keys(loaded.Clusters)) {
		if loaded.Clusters[name].CertificateAuthority != "" {
			return fmt.Sprintf("the certificate-authority of cluster %q is a local file", name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(loaded.AuthInfos)) {
		switch user := loaded.AuthInfos[name]; {
		case user.AuthProvider != nil:
			return fmt.Sprintf("the auth-provider of user %q can name commands and local files", name)
		case user.TokenFile+user.ClientCertificate+user.ClientKey != "":
			return fmt.Sprintf("the tokenFile, client-certificate or client-key of user %q is a local file", name)
		case user.Exec != nil:
			if reason := localInExec(name, user.Exec); reason != "" {
				return reason
			}
		}
	}
	return ""
}

func refuseLocal(reason string) error {
	return fmt.Errorf("%s, which an account that is not from the operator's files may use only with clouddriver.accounts.dangerouslyAllowLocalCredentials", reason)
}

// find returns a stored account's way in. The rules are applied here, on every
// use, so that they hold for what was stored under laxer settings too.
func (r *Registry) find(d Definition) (way, error) {
	def := d.Account
	switch {
	case d.Provider != nil:
		return d.Provider.find(r.arcade)
	case r.cfg.Service.Accounts.DangerouslyAllowLocalCredentials:
		if err := r.reveal(&def); err != nil {
			return way{}, err
		}
		return new(kubeconfigs).find(def)
	case d.local() != "":
		return way{}, refuseLocal(d.local())
	}
	loaded, err := DecodeKubeconfig(contentsName, []byte(def.KubeconfigContents))
	if err != nil {
		return way{}, err
	}
	if reason := localInKubeconfig(loaded); reason != "" {
		return way{}, refuseLocal(reason)
	}
	w, err := pick(contentsName, loaded, def.Context)
	if err != nil {
		return way{}, err
	}
	w.runsNothing = true
	return w, checkBorrowing(w.login(), w.cluster, r.cfg.Service.Accounts.CloudLogins)
}

// reveal replaces a reference to a kubeconfig by the kubeconfig.
func (r *Registry) reveal(def *config.Account) error {
	reference := def.KubeconfigFile
	if reference == "" {
		reference = def.KubeconfigContents
	}
	if def.ServiceAccount || !config.IsReference(reference) {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), 30*time.Second)
	defer cancel()
	contents, err := r.cfg.Reveal(ctx, reference)
	if err == nil && strings.TrimSpace(contents) == "" {
		// No kubeconfig would mean this pod's own identity.
		return fault.New(fault.Invalid, "the secret that should hold its kubeconfig is empty")
	}
	def.KubeconfigFile, def.KubeconfigContents = "", contents
	return err
}
