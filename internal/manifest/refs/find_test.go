package refs_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/clouddriver/clouddriver/internal/manifest/refs"
)

func beforeFiles(t testing.TB) []string {
	t.Helper()
	files, err := filepath.Glob("testdata/bind/*.before.yaml")
	if err != nil || len(files) == 0 {
		t.Fatalf("no cases: %v", err)
	}
	return files
}

func TestRewritingEverySiteTurnsBeforeIntoAfter(t *testing.T) {
	table := tableWith(t, readFile(t, "testdata/mappings.yaml"))
	for _, file := range beforeFiles(t) {
		t.Run(filepath.Base(file), func(t *testing.T) {
			got := objectsIn(t, file)
			for _, obj := range got {
				seen := map[string]bool{}
				for _, site := range table.Find(obj) {
					if seen[site.Path] {
						t.Errorf("%s is reported twice", site.Path)
					}
					seen[site.Path] = true
					if site.Type == refs.Image {
						site.Set(site.Name + ":2")
					} else {
						site.Set(site.Name + "-v001")
					}
				}
			}
			want := objectsIn(t, strings.Replace(file, ".before.", ".after.", 1))
			if diff := cmp.Diff(want, got); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
		})
	}
}

func TestSitesSayHowTheyMayBeTreated(t *testing.T) {
	const pod = `{
		containers: [{name: a, image: main, envFrom: [{configMapRef: {name: prefs, optional: true}}]}],
		initContainers: [{name: b, image: init}], ephemeralContainers: [{name: c, image: debug}],
		volumes: [{name: d, secret: {secretName: creds}}, {name: e, azureFile: {secretName: share}}],
		imagePullSecrets: [{name: pull}]}`
	workload := []string{
		"image main essential boundByJava", "configMap prefs optional boundByJava", "image init essential boundByJava",
		"image debug essential", "secret creds essential boundByJava", "secret share essential", "secret pull",
	}
	unknownToJava := []string{
		"configMap prefs optional", "image init essential", "image debug essential",
		"secret creds essential", "secret share essential", "secret pull",
	}
	tests := []struct {
		apiVersion, kind, body string
		want                   []string
	}{
		{"apps/v1", "StatefulSet", `spec: {template: {spec: ` + pod + `}}`, workload},
		{"batch/v1", "CronJob", `spec: {jobTemplate: {spec: {template: {spec: ` + pod + `}}}}`, workload},
		{"v1", "Pod", `spec: ` + pod, append([]string{"image main essential boundByJava"}, unknownToJava...)},
		{"v1", "PodTemplate", `template: {spec: ` + pod + `}`, append([]string{"image main essential"}, unknownToJava...)},
		{"example.com/v1", "Deployment", `spec: {template: {spec: {containers: [{image: main}]}}}`, []string{"image main essential"}},
		{"apps/v1", "ControllerRevision", `data: {spec: {template: {$patch: replace, spec: ` + pod + `}}}`, []string{
			"configMap prefs optional protect", "image main protect", "image debug protect", "secret pull protect",
			"image init protect", "secret creds protect", "secret share protect",
		}},
		{"v1", "ServiceAccount", `imagePullSecrets: [{name: pull}], secrets: [{name: token}]`, []string{"secret pull", "secret token"}},
		{"networking.k8s.io/v1", "Ingress", `metadata: {annotations: {
			nginx.ingress.kubernetes.io/auth-tls-secret: certs/ca, nginx.ingress.kubernetes.io/fastcgi-params-configmap: cgi}},
			spec: {tls: [{secretName: front}], defaultBackend: {resource: {kind: ConfigMap, name: page}},
			rules: [{http: {paths: [{backend: {resource: {apiGroup: example.com, kind: Secret, name: other}}}]}}]}`,
			[]string{"secret certs/ca protect", "configMap cgi protect", "secret front", "configMap page protect"}},
		{"networking.k8s.io/v1", "IngressClass", `spec: {parameters: {kind: ConfigMap, name: prefs, namespace: edge}}`,
			[]string{"configMap edge/prefs protect"}},
		{"v1", "PersistentVolume", `spec: {azureFile: {secretName: share, secretNamespace: a}, csi: {nodeStageSecretRef: {name: key, namespace: b}}}`,
			[]string{"secret a/share protect", "secret b/key protect"}},
		{"storage.k8s.io/v1", "StorageClass", `parameters: {adminSecretName: admin, adminSecretNamespace: ceph, pool: creds,
			csi.storage.k8s.io/provisioner-secret-name: key, csi.storage.k8s.io/provisioner-secret-namespace: "${pvc.namespace}",
			csi.storage.k8s.io/node-stage-secret-name: "${pvc.name}"}`,
			[]string{"secret ceph/admin protect", "secret key protect"}},
		{"rbac.authorization.k8s.io/v1", "Role", `rules: [
			{apiGroups: [""], resources: [secrets], resourceNames: [creds]},
			{apiGroups: ["*"], resources: ["*"], resourceNames: [both]},
			{apiGroups: [""], resources: [pods], resourceNames: [pod]},
			{apiGroups: [example.com], resources: [secrets], resourceNames: [foreign]}]`,
			[]string{"secret creds protect", "configMap both protect", "secret both protect"}},
		{"admissionregistration.k8s.io/v1", "ValidatingAdmissionPolicyBinding", `spec: {paramRef: {name: limits, namespace: a}}`,
			[]string{"configMap a/limits protect", "secret a/limits protect"}},
		{"v1", "Service", `metadata: {ownerReferences: [{apiVersion: v1, kind: ConfigMap, name: owner}, {apiVersion: apps/v1, kind: Deployment, name: web}]}`,
			[]string{"configMap owner protect"}},
		{"v1", "Event", `involvedObject: {kind: ConfigMap, name: prefs}`, nil},
		{"autoscaling/v2", "HorizontalPodAutoscaler", `spec: {scaleTargetRef: {kind: Deployment, name: web},
			metrics: [{object: {describedObject: {kind: ConfigMap, name: load}}}]}`,
			[]string{"deployment web boundByJava", "configMap load protect"}},
		{"autoscaling/v1", "HorizontalPodAutoscaler", `spec: {scaleTargetRef: {kind: replicaSet, name: web}}`, []string{"replicaSet web boundByJava"}},
		{"autoscaling/v1", "HorizontalPodAutoscaler", `spec: {scaleTargetRef: {kind: StatefulSet, name: web}}`, []string{"statefulSet web"}},
		{"autoscaling/v1", "HorizontalPodAutoscaler", `spec: {scaleTargetRef: {kind: Rollout, name: web}}`, nil},
		{"gateway.networking.k8s.io/v1", "Gateway", `spec: {listeners: [{tls: {certificateRefs: [{name: front, namespace: certs}]}}]}`,
			[]string{"secret certs/front"}},
		{"example.com/v1", "Wrapper", `metadata: {namespace: shop}, spec: {manifest: {kind: Pod, metadata: {namespace: other},
			spec: {volumes: [{name: a, configMap: {name: prefs}}]}}, volumes: [{name: a, configMap: {name: prefs}}]}`,
			[]string{"configMap other/prefs essential", "configMap prefs essential"}},
	}
	table := tableWith(t, "[]")
	for _, tt := range tests {
		t.Run(tt.kind, func(t *testing.T) {
			body := strings.ReplaceAll(tt.body, "\t", " ")
			obj := object(t, fmt.Sprintf("{apiVersion: %s, kind: %s, %s}", tt.apiVersion, tt.kind, body))
			if diff := cmp.Diff(tt.want, describe(table.Find(obj))); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
		})
	}
}

func TestKeySurvivesReorderingAndBinding(t *testing.T) {
	patch := object(t, `spec: {template: {spec: {imagePullSecrets: [{name: pull}], containers: [{name: proxy},
  {name: web, env: [{name: PIN, valueFrom: {secretKeyRef: {name: creds}}}]}]}}}`)
	var got [][3]string
	for _, site := range tableWith(t, "[]").FindAs(schema.GroupVersionKind{Group: "apps", Version: "v1", Kind: "Deployment"}, patch.Object) {
		got = append(got, [3]string{site.Path, site.Key, site.Container})
	}
	const spec = "spec.template.spec."
	want := [][3]string{
		{spec + "containers[1].env[0].valueFrom.secretKeyRef.name", spec + "containers[name=web].env[name=PIN].valueFrom.secretKeyRef.name", "web"},
		{spec + "imagePullSecrets[0].name", spec + "imagePullSecrets[0].name", ""},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestLongListsKeepTheirOrder(t *testing.T) {
	var names, want []string
	for i := range 12 {
		names = append(names, fmt.Sprint("s", i))
		want = append(want, fmt.Sprintf("secret s%d essential", i))
	}
	obj := object(t, "{apiVersion: monitoring.coreos.com/v1, kind: Prometheus, spec: {secrets: ["+strings.Join(names, ",")+"]}}")
	if diff := cmp.Diff(want, describe(tableWith(t, "[]").Find(obj))); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestBuiltinGoesByGroup(t *testing.T) {
	for group, want := range map[string]bool{
		"": true, "apps": true, "networking.k8s.io": true, "apiextensions.k8s.io": true,
		"gateway.networking.k8s.io": false, "snapshot.storage.k8s.io": false, "argoproj.io": false,
	} {
		if got := refs.Builtin(schema.GroupKind{Group: group, Kind: "Any"}); got != want {
			t.Errorf("Builtin(%q) = %v", group, got)
		}
	}
}

func TestImageNameDropsTagAndDigest(t *testing.T) {
	for image, want := range map[string]string{
		"":                            "",
		"nginx":                       "nginx",
		"nginx:1.27":                  "nginx",
		"reg:5000/app":                "reg:5000/app",
		"reg:5000/team/app:1":         "reg:5000/team/app",
		"app@sha256:ab12":             "app",
		"reg:5000/app:1@sha256:ab12":  "reg:5000/app",
		"[fd00::1]:5000/app":          "[fd00::1]:5000/app",
		"docker.io/library/nginx:1.0": "docker.io/library/nginx",
	} {
		if got := refs.ImageName(image); got != want {
			t.Errorf("ImageName(%q) = %q, want %q", image, got, want)
		}
	}
}

func BenchmarkFind(b *testing.B) {
	table := tableWith(b, "[]")
	for _, name := range []string{"deployment", "several-templates", "prometheus"} {
		obj := objectsIn(b, "testdata/bind/"+name+".before.yaml")[0]
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				table.Find(obj)
			}
		})
	}
}
