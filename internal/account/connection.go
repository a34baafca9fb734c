package account

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"reflect"
	"slices"
	"strings"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/clouddriver/clouddriver/internal/config"
	"github.com/clouddriver/clouddriver/internal/kube"
)

// way is how to reach a cluster: the part of a kubeconfig that one account uses.
// With no cluster, it is this pod's own identity.
type way struct {
	cluster *clientcmdapi.Cluster
	user    *clientcmdapi.AuthInfo
	// namespace is the context's. It is never the one that this service runs
	// in, which would send an application's objects to Spinnaker's namespace.
	namespace string
	// tokens, when set, stands in for user.
	tokens *arcadeTokens
	// unasked says that the pod's identity is used only for want of a kubeconfig.
	unasked bool
	// runsNothing keeps the exec plugin from being run, even where it is installed.
	runsNothing bool
}

func (w way) equal(other way) bool { return reflect.DeepEqual(w, other) }

// absentError is for want of something that another machine may have.
type absentError struct{ error }

// isAbsent tells what only this machine lacks from what is wrong anywhere.
func isAbsent(err error) bool {
	_, absent := errors.AsType[absentError](err)
	return absent || errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission)
}

// restConfig reads the files that the kubeconfig names, and runs nothing. With a
// built-in login, it also returns that login's ID.
func (w way) restConfig() (_ *rest.Config, loginID string, err error) {
	if w.cluster == nil {
		inPod, err := rest.InClusterConfig()
		if errors.Is(err, rest.ErrNotInCluster) {
			err = absentError{errors.New("it has no kubeconfig, and this service is not running in a pod")}
		}
		return inPod, "", err
	}
	login := w.login()
	if w.user != nil && (login != nil || w.runsNothing) {
		w.user = w.user.DeepCopy()
		w.user.Exec = nil
	}
	made, err := w.clientConfig()
	if err != nil {
		return nil, "", err
	}
	if made.ExecProvider != nil {
		made, err = withPlugin(made)
		return made, "", err
	}
	server, _, err := rest.DefaultServerUrlFor(made)
	switch {
	case err != nil:
		return nil, "", err
	case w.tokens != nil:
		made.Wrap(sendTokens(w.tokens, server))
	case login != nil && wouldRunPlugin(made):
		made.Wrap(sendTokens(login, server))
		loginID = login.ID()
	}
	return made, loginID, nil
}

// wouldRunPlugin follows client-go, which prefers any other credential and sends none without TLS.
func wouldRunPlugin(c *rest.Config) bool {
	return rest.IsConfigTransportTLS(*c) && c.BearerToken+c.BearerTokenFile+c.Username+c.CertFile == "" && len(c.CertData) == 0
}

func (w way) clientConfig() (*rest.Config, error) {
	const name = "in use"
	return clientcmd.NewNonInteractiveClientConfig(clientcmdapi.Config{
		Clusters:  map[string]*clientcmdapi.Cluster{name: w.cluster},
		AuthInfos: map[string]*clientcmdapi.AuthInfo{name: cmp.Or(w.user, &clientcmdapi.AuthInfo{})},
		Contexts:  map[string]*clientcmdapi.Context{name: {Cluster: name, AuthInfo: name}},
	}, name, &clientcmd.ConfigOverrides{}, nil).ClientConfig()
}

func (w way) client(opts kube.Options) (*kube.Client, error) {
	restConfig, loginID, err := w.restConfig()
	if err != nil {
		return nil, err
	}
	opts.Login = loginID
	chosen := cmp.Or(opts.Namespace, w.namespace)
	opts.Namespace = cmp.Or(chosen, "default")
	// Java's kubectl turns to the pod's namespace when none is chosen, even for another
	// cluster. A provider comes from go-clouddriver, which does not.
	if chosen != "" || w.tokens != nil || opts.PodNamespace == opts.Namespace {
		opts.PodNamespace = ""
	}
	return kube.New(restConfig, opts)
}

// kubeconfigs reads each file once, however many accounts share it.
type kubeconfigs struct {
	loaded map[string]*clientcmdapi.Config
	// paths are the files that were looked for, found or not.
	paths []string
}

// load reads a file or, given no path, follows kubectl's own lookup.
func (k *kubeconfigs) load(path string) (loaded *clientcmdapi.Config, err error) {
	if loaded, ok := k.loaded[path]; ok {
		return loaded, nil
	}
	if path == "" {
		read, watched := lookupPaths()
		k.paths = append(k.paths, watched...)
		loaded, err = mergeKubeconfigs(read)
	} else {
		k.paths = append(k.paths, path)
		loaded, err = ReadKubeconfig(path)
	}
	if err != nil {
		return nil, fmt.Errorf("read kubeconfig: %w", err)
	}
	if k.loaded == nil {
		k.loaded = map[string]*clientcmdapi.Config{}
	}
	k.loaded[path] = loaded
	return loaded, nil
}

// contexts returns an account for each context of a kubeconfig.
func (k *kubeconfigs) contexts(path string) ([]config.Account, error) {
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

func (k *kubeconfigs) find(def config.Account) (way, error) {
	if def.ServiceAccount {
		return way{}, nil
	}
	var loaded *clientcmdapi.Config
	var err error
	switch {
	case def.KubeconfigFile != "":
		loaded, err = k.load(def.KubeconfigFile)
	case def.KubeconfigContents != "":
		loaded, err = DecodeKubeconfig(contentsName, []byte(def.KubeconfigContents))
	default:
		return k.lookUp(def.Context)
	}
	if err != nil {
		return way{}, err
	}
	return pick(cmp.Or(def.KubeconfigFile, contentsName), loaded, def.Context)
}

// contentsName stands in errors for a kubeconfig that is in no file.
const contentsName = "kubeconfigContents"

// lookUp is find for an account that names no kubeconfig.
func (k *kubeconfigs) lookUp(contextName string) (w way, err error) {
	loaded, err := k.load("")
	if err != nil {
		return way{}, err
	}
	paths, _ := lookupPaths()
	if len(loaded.Contexts) == 0 && contextName == "" {
		w, err = fallBack()
	} else {
		w, err = pick(strings.Join(paths, " with "), loaded, contextName)
	}
	if err != nil && slices.ContainsFunc(paths, func(path string) bool { return !exists(path) }) {
		return way{}, absentError{err}
	}
	return w, err
}

// CheckContext says what a kubeconfig lacks for a context, or for its current one. File is for errors.
func CheckContext(file string, loaded *clientcmdapi.Config, contextName string) error {
	_, err := pick(file, loaded, contextName)
	return err
}

func pick(file string, loaded *clientcmdapi.Config, contextName string) (way, error) {
	name := cmp.Or(contextName, loaded.CurrentContext)
	context := loaded.Contexts[name]
	switch {
	case context != nil:
	case name != "":
		return way{}, fmt.Errorf("%s has no context %q", file, name)
	case len(loaded.Contexts) == 0:
		return way{}, fmt.Errorf("%s has no contexts", file)
	default:
		return way{}, fmt.Errorf("%s has no current-context; name one of its contexts", file)
	}
	w := way{cluster: loaded.Clusters[context.Cluster], user: loaded.AuthInfos[context.AuthInfo], namespace: context.Namespace}
	switch {
	case w.cluster == nil:
		return way{}, fmt.Errorf("%s has no cluster %q, which its context %q names", file, context.Cluster, name)
	case w.cluster.Server == "":
		return way{}, fmt.Errorf("%s has no server for the cluster %q", file, context.Cluster)
	case w.user == nil && context.AuthInfo != "":
		return way{}, fmt.Errorf("%s has no user %q, which its context %q names", file, context.AuthInfo, name)
	}
	return w, nil
}
