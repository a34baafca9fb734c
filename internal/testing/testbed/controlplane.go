package testbed

import (
	"context"
	"crypto/rand"
	"crypto/tls"
	"errors"
	"net"
	"os"
	"path/filepath"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"

	"github.com/clouddriver/clouddriver/internal/testing/testbed/kubelet"
)

const controllers = "deployment,replicaset,statefulset,daemonset,job,cronjob," +
	"garbagecollector,namespace,ttl-after-finished,pvc-protection,pv-protection"

// controlPlane holds the running parts of one cluster.
type controlPlane struct {
	dir, etcdURL      string
	etcd              *process
	apiServer         *process
	controllerManager *process
	kubelet           *kubelet.Kubelet
}

func (p *controlPlane) path(name string) string { return filepath.Join(p.dir, name) }

func (p *controlPlane) start(ctx context.Context, name, dir string) (_ *Cluster, err error) {
	if p.dir, err = prepareDir(dir, "etcd-data"); err != nil {
		return nil, err
	}
	port, err := freePort()
	if err != nil {
		return nil, err
	}
	admin := endpoint{Name: name, Host: "https://" + net.JoinHostPort(loopback, port), Token: rand.Text()}
	if admin.CA, err = p.writeCredentials(admin.Token); err != nil {
		return nil, err
	}
	cluster, err := connect(admin)
	if err != nil {
		return nil, err
	}
	etcdURL, err := p.startEtcd(ctx)
	if err != nil {
		return nil, err
	}
	if err := p.startAPIServer(ctx, cluster, port, etcdURL); err != nil {
		return nil, err
	}
	serving, err := tls.LoadX509KeyPair(p.path("serving.crt"), p.path("serving.key"))
	if err != nil {
		return nil, err
	}
	if p.kubelet, err = kubelet.Start(ctx, cluster.Config, serving); err != nil {
		return nil, err
	}
	return cluster, p.startControllers(ctx, cluster)
}

func (p *controlPlane) stop() {
	if p.kubelet != nil {
		p.kubelet.Stop()
	}
	p.controllerManager.kill()
	p.apiServer.kill()
	p.etcd.kill()
}

// writeCredentials returns the certificate chain that clients should trust.
func (p *controlPlane) writeCredentials(adminToken string) ([]byte, error) {
	chain, key, err := cert.GenerateSelfSignedCertKey(loopback, nil, []string{"localhost"})
	if err != nil {
		return nil, err
	}
	signingKey, err := keyutil.MakeEllipticPrivateKeyPEM()
	if err != nil {
		return nil, err
	}
	return chain, errors.Join(
		os.WriteFile(p.path("serving.crt"), chain, 0o600),
		os.WriteFile(p.path("serving.key"), key, 0o600),
		os.WriteFile(p.path("signing.key"), signingKey, 0o600),
		os.WriteFile(p.path("tokens.csv"), []byte(adminToken+",admin,admin,system:masters\n"), 0o600),
	)
}

func (p *controlPlane) startEtcd(ctx context.Context) (string, error) {
	clientPort, err := freePort()
	if err != nil {
		return "", err
	}
	peerPort, err := freePort()
	if err != nil {
		return "", err
	}
	address := net.JoinHostPort(loopback, clientPort)
	clientURL, peerURL := "http://"+address, "http://"+net.JoinHostPort(loopback, peerPort)
	p.etcd, err = newProcess(ctx, p.dir, "etcd",
		"--data-dir="+p.path("etcd-data"),
		"--listen-client-urls="+clientURL,
		"--advertise-client-urls="+clientURL,
		"--listen-peer-urls="+peerURL,
		"--initial-advertise-peer-urls="+peerURL,
		"--initial-cluster=default="+peerURL,
		"--unsafe-no-fsync",
		"--logger=zap",
		"--log-level=error",
	)
	if err != nil {
		return "", err
	}
	p.etcdURL = clientURL
	return clientURL, p.etcd.start(ctx, p.etcdAnswers)
}

func (p *controlPlane) etcdAnswers(ctx context.Context) error {
	return answers(ctx, p.etcdURL+"/version")
}

func (p *controlPlane) startAPIServer(ctx context.Context, cluster *Cluster, port, etcdURL string) (err error) {
	p.apiServer, err = newProcess(ctx, p.dir, "kube-apiserver",
		"--etcd-servers="+etcdURL,
		"--bind-address="+loopback,
		"--secure-port="+port,
		// A loopback address may be advertised only if no Endpoints are kept for it.
		"--advertise-address="+loopback,
		"--endpoint-reconciler-type=none",
		"--tls-cert-file="+p.path("serving.crt"),
		"--tls-private-key-file="+p.path("serving.key"),
		"--token-auth-file="+p.path("tokens.csv"),
		"--authorization-mode=RBAC",
		"--service-account-issuer="+cluster.Config.Host,
		"--service-account-key-file="+p.path("signing.key"),
		"--service-account-signing-key-file="+p.path("signing.key"),
		"--service-cluster-ip-range=10.96.0.0/16",
		"--kubelet-preferred-address-types=InternalIP",
		"--allow-privileged",
		// These wait for controllers that do not run here: one would create
		// default service accounts, the other lift a new node's taint.
		"--disable-admission-plugins=ServiceAccount,TaintNodesByCondition",
		"--enable-priority-and-fairness=false",
		"--max-requests-inflight=2000",
		"--max-mutating-requests-inflight=2000",
		"--profiling=false",
	)
	if err != nil {
		return err
	}
	return p.apiServer.start(ctx, cluster.ready)
}

func (p *controlPlane) startControllers(ctx context.Context, cluster *Cluster) (err error) {
	kubeconfig := p.path("kubeconfig")
	if err := WriteKubeconfig(kubeconfig, Context{Name: cluster.Name, Config: cluster.Config}); err != nil {
		return err
	}
	p.controllerManager, err = newProcess(ctx, p.dir, "kube-controller-manager",
		"--kubeconfig="+kubeconfig,
		"--controllers="+controllers,
		"--leader-elect=false",
		"--secure-port=0",
		"--kube-api-qps=1000",
		"--kube-api-burst=2000",
		// Emptying a namespace takes many requests, which must not starve running tests.
		"--concurrent-namespace-syncs=2",
	)
	if err != nil {
		return err
	}

	// With its port closed, the controller manager shows readiness only by working.
	probes := cluster.client.AppsV1().ReplicaSets(metav1.NamespaceSystem)
	probe, err := probes.Create(ctx, emptyReplicaSet(), metav1.CreateOptions{})
	if err != nil {
		return err
	}
	err = p.controllerManager.start(ctx, func(ctx context.Context) error {
		live, err := probes.Get(ctx, probe.Name, metav1.GetOptions{})
		if err == nil && live.Status.ObservedGeneration == 0 {
			return errors.New("no controller has seen the probe")
		}
		return err
	})
	if err != nil {
		return err
	}
	return probes.Delete(ctx, probe.Name, metav1.DeleteOptions{})
}

func emptyReplicaSet() *appsv1.ReplicaSet {
	labels := map[string]string{"testbed": "probe"}
	return &appsv1.ReplicaSet{
		ObjectMeta: metav1.ObjectMeta{Name: "probe"},
		Spec: appsv1.ReplicaSetSpec{
			Replicas: new(int32),
			Selector: &metav1.LabelSelector{MatchLabels: labels},
			Template: corev1.PodTemplateSpec{
				ObjectMeta: metav1.ObjectMeta{Labels: labels},
				Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "probe", Image: "probe"}}},
			},
		},
	}
}
