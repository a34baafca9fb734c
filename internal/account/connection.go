package account

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/clouddriver/clouddriver/internal/config"
)

// Connection is how to reach a cluster.
type Connection struct {
	Config *rest.Config
	// Namespace is the context's. It is never the one that this service runs
	// in, which would send an application's objects to Spinnaker's namespace.
	Namespace string
}

// kubeconfigs reads each file once, however many accounts share it.
type kubeconfigs map[string]*clientcmdapi.Config

// load reads a file or, given no path, follows kubectl's own lookup.
func (k kubeconfigs) load(path string) (*clientcmdapi.Config, error) {
	if loaded, ok := k[path]; ok {
		return loaded, nil
	}
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath, rules.MigrationRules = path, nil
	loaded, err := rules.Load()
	if err != nil {
		return nil, fmt.Errorf("read kubeconfig: %w", err)
	}
	k[path] = loaded
	return loaded, nil
}

// contexts returns an account for each context of a kubeconfig.
func (k kubeconfigs) contexts(path string) ([]config.Account, error) {
	loaded, err := k.load(path)
	if err != nil {
		return nil, err
	}
	var accounts []config.Account
	for _, name := range slices.Sorted(maps.Keys(loaded.Contexts)) {
		accounts = append(accounts, config.Account{Name: name, KubeconfigFile: path, Context: name})
	}
	return accounts, nil
}

func (k kubeconfigs) connect(def config.Account) (Connection, error) {
	if def.ServiceAccount {
		return inCluster()
	}
	var loaded *clientcmdapi.Config
	var err error
	if def.KubeconfigFile == "" && def.KubeconfigContents != "" {
		if loaded, err = clientcmd.Load([]byte(def.KubeconfigContents)); err != nil {
			// The parser's message may quote a token.
			return Connection{}, errors.New("kubeconfigContents is not a kubeconfig")
		}
	} else if loaded, err = k.load(def.KubeconfigFile); err != nil {
		return Connection{}, err
	}
	if len(loaded.Contexts) == 0 && def.KubeconfigFile+def.KubeconfigContents+def.Context == "" {
		return inCluster()
	}

	name := cmp.Or(def.Context, loaded.CurrentContext)
	context := loaded.Contexts[name]
	if context == nil {
		return Connection{}, fmt.Errorf("its kubeconfig has no context %q", name)
	}
	restConfig, err := clientcmd.NewNonInteractiveClientConfig(*loaded, name, &clientcmd.ConfigOverrides{}, nil).ClientConfig()
	return Connection{restConfig, context.Namespace}, err
}

func inCluster() (Connection, error) {
	restConfig, err := rest.InClusterConfig()
	if errors.Is(err, rest.ErrNotInCluster) {
		err = errors.New("it has no kubeconfig, and this service is not running in a pod")
	}
	return Connection{Config: restConfig}, err
}
