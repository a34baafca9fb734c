package secretref

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/clouddriver/clouddriver/internal/config"
)

const podNamespaceFile = "/var/run/secrets/kubernetes.io/serviceaccount/namespace"

func fromKubernetes(ctx context.Context, ref config.SecretRef) ([]byte, error) {
	cluster, namespace, err := home()
	if err != nil {
		return nil, err
	}
	client, err := corev1.NewForConfig(cluster)
	if err != nil {
		return nil, err
	}
	namespace = cmp.Or(ref.Namespace, namespace)
	secret, err := client.Secrets(namespace).Get(ctx, ref.Name, metav1.GetOptions{})
	if err != nil {
		return nil, fmt.Errorf("in namespace %s: %w", namespace, err)
	}
	data, ok := secret.Data[ref.Key]
	if !ok {
		keys := slices.Sorted(maps.Keys(secret.Data))
		return nil, fmt.Errorf("in namespace %s: it has no key %s, only %v", namespace, ref.Key, keys)
	}
	return data, nil
}

// home returns where this service runs. The pod comes before KUBECONFIG, which
// there leads to the clusters that are deployed to. Outside a pod, kubectl's
// lookup lets an operator check a configuration.
func home() (cluster *rest.Config, namespace string, err error) {
	cluster, err = rest.InClusterConfig()
	if err == nil {
		text, err := os.ReadFile(podNamespaceFile)
		return cluster, strings.TrimSpace(string(text)), err
	}
	if !errors.Is(err, rest.ErrNotInCluster) {
		return nil, "", err
	}
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.MigrationRules = nil
	kubeconfig, err := rules.Load()
	if err != nil {
		return nil, "", err
	}
	current := kubeconfig.Contexts[kubeconfig.CurrentContext]
	if current == nil {
		return nil, "", errors.New("this is not a pod, and no kubeconfig has a current context")
	}
	cluster, err = clientcmd.NewDefaultClientConfig(*kubeconfig, nil).ClientConfig()
	return cluster, cmp.Or(current.Namespace, metav1.NamespaceDefault), err
}
