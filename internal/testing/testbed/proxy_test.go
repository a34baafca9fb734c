package testbed_test

import (
	"sync"
	"testing"

	authorizationv1 "k8s.io/api/authorization/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/clouddriver/clouddriver/internal/testing/testbed"
)

func TestAProxyLosesNoCallWhenTheAPIServerRejectsAnotherLogin(t *testing.T) {
	t.Parallel()
	cluster, _ := testbed.Clusters(t)
	proxy := cluster.Proxy(t)
	ask := func(token string, expected func(error) bool) {
		config := rest.CopyConfig(proxy.Config)
		config.BearerToken = token
		config.QPS = -1
		reviews := kubernetes.NewForConfigOrDie(config).AuthorizationV1().SelfSubjectAccessReviews()
		review := &authorizationv1.SelfSubjectAccessReview{}
		review.Spec.ResourceAttributes = &authorizationv1.ResourceAttributes{Verb: "get", Resource: "pods"}
		for range 40 {
			if _, err := reviews.Create(t.Context(), review, metav1.CreateOptions{}); !expected(err) {
				t.Errorf("a call through the proxy ended with %v", err)
				return
			}
		}
	}
	var callers sync.WaitGroup
	callers.Go(func() { ask("wrong", apierrors.IsUnauthorized) })
	for range 3 {
		callers.Go(func() { ask(proxy.Config.BearerToken, func(err error) bool { return err == nil }) })
	}
	callers.Wait()
}
