package refs

import (
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Many custom resources have a group under k8s.io, so the suffix says nothing.
var builtinGroups = setOf(`apps autoscaling batch extensions policy
	admission.k8s.io admissionregistration.k8s.io apidiscovery.k8s.io apiextensions.k8s.io
	apiregistration.k8s.io authentication.k8s.io authorization.k8s.io certificates.k8s.io
	coordination.k8s.io discovery.k8s.io events.k8s.io flowcontrol.apiserver.k8s.io
	imagepolicy.k8s.io internal.apiserver.k8s.io lifecycle.k8s.io networking.k8s.io node.k8s.io
	rbac.authorization.k8s.io resource.k8s.io scheduling.k8s.io settings.k8s.io storage.k8s.io
	storagemigration.k8s.io`)

// Builtin reports whether Kubernetes itself serves the kind's group.
func Builtin(gk schema.GroupKind) bool {
	return gk.Group == "" || builtinGroups[gk.Group]
}

var (
	podRoot         = mustPath("spec")
	podTemplateRoot = mustPath("template.spec")
	workloadRoot    = mustPath("spec.template.spec")
	cronJobRoot     = mustPath("spec.jobTemplate.spec.template.spec")

	// Deleting an owner makes the garbage collector delete what it owns.
	ownerRows = anyKindRows("metadata.ownerReferences[].name", "apiVersion", "")

	bindingRows = []row{
		// The policy, a different object, says which kind the parameter has.
		{typ: ConfigMap, path: mustPath("spec.paramRef.name"), namespace: "namespace", protectOnly: true},
		{typ: Secret, path: mustPath("spec.paramRef.name"), namespace: "namespace", protectOnly: true},
	}

	// builtinRows is keyed by kind alone: some kinds have moved between
	// built-in groups, and no two groups give one of these names two meanings.
	builtinRows = map[string][]row{
		"ServiceAccount": {
			{typ: Secret, path: mustPath("imagePullSecrets[].name")},
			{typ: Secret, path: mustPath("secrets[].name"), namespace: "namespace"},
		},
		"Ingress": slices.Concat(
			[]row{{typ: Secret, path: mustPath("spec.tls[].secretName")}},
			anyKindRows("spec['backend','defaultBackend'].resource.name", "apiGroup", ""),
			anyKindRows("spec.rules[].http.paths[].backend.resource.name", "apiGroup", ""),
		),
		"IngressClass": anyKindRows("spec.parameters.name", "apiGroup", "namespace"),
		"HorizontalPodAutoscaler": slices.Concat(
			[]row{
				scaleTarget(Deployment, true, "Deployment", "deployment"),
				scaleTarget(ReplicaSet, true, "ReplicaSet", "replicaSet"),
				scaleTarget(StatefulSet, false, "StatefulSet", "statefulSet"),
			},
			anyKindRows("spec.metrics[].object['describedObject','target'].name", "apiVersion", ""),
		),
		"PersistentVolume": persistentVolumeRows("spec"),
		"VolumeAttachment": persistentVolumeRows("spec.source.inlineVolumeSpec"),
		"Node": {
			{typ: ConfigMap, path: mustPath("spec.configSource.configMap.name"), namespace: "namespace", protectOnly: true},
			{typ: ConfigMap, path: mustPath("status.config['assigned','active','lastKnownGood'].configMap.name"), namespace: "namespace", protectOnly: true},
		},
		"ValidatingAdmissionPolicyBinding": bindingRows,
		"MutatingAdmissionPolicyBinding":   bindingRows,
	}
)

func scaleTarget(typ Type, boundByJava bool, kinds ...string) row {
	return row{typ: typ, path: mustPath("spec.scaleTargetRef.name"), when: map[string]Values{"kind": kinds}, boundByJava: boundByJava}
}

// anyKindRows covers a reference whose kind is in a sibling field.
func anyKindRows(at, groupField, namespaceField string) []row {
	rowFor := func(typ Type, kind string) row {
		return row{
			typ: typ, path: mustPath(at), namespace: namespaceField, protectOnly: true,
			when: map[string]Values{"kind": {kind}, groupField: {"", "v1"}},
		}
	}
	return []row{rowFor(ConfigMap, "ConfigMap"), rowFor(Secret, "Secret")}
}

// persistentVolumeRows only protect: a volume's source cannot change once it
// exists, so binding a new version would make the next deploy fail.
func persistentVolumeRows(root string) []row {
	const csiSecret = ".csi['controllerPublishSecretRef','controllerExpandSecretRef'," +
		"'nodeStageSecretRef','nodePublishSecretRef','nodeExpandSecretRef'].name"
	return []row{
		{typ: Secret, path: mustPath(root + ".azureFile.secretName"), namespace: "secretNamespace", protectOnly: true},
		{typ: Secret, path: mustPath(root + csiSecret), namespace: "namespace", protectOnly: true},
		{typ: Secret, path: mustPath(root + driverSecret), namespace: "namespace", protectOnly: true},
	}
}

func (f *finder) builtin(kind string, root slot) {
	podSpecAt := func(p path, in scope) {
		f.follow(root, p, func(spec slot) { f.podSpec(spec, in) })
	}
	body := asMap(root.value)
	switch kind {
	case "Deployment", "ReplicaSet", "StatefulSet", "DaemonSet", "Job":
		podSpecAt(workloadRoot, scope{boundByJava: true})
	case "CronJob":
		podSpecAt(cronJobRoot, scope{boundByJava: true})
	case "ReplicationController":
		podSpecAt(workloadRoot, scope{})
	case "PodTemplate":
		podSpecAt(podTemplateRoot, scope{})
	case "Pod":
		podSpecAt(podRoot, scope{})
		// Of a bare Pod, Java binds the main containers' images and no more.
		for i := range f.sites {
			site := &f.sites[i]
			site.BoundByJava = site.Type == Image && strings.HasPrefix(site.Path, "spec.containers[")
		}
	case "ControllerRevision":
		// Operators keep history here too, each in a layout of its own.
		f.field(body, "data", func(data slot) { f.byShape(data, scope{protectOnly: true}) })
		f.sites = inPathOrder(f.sites)
	case "Ingress":
		f.field(body, "metadata", f.ingressAnnotations)
	case "StorageClass":
		f.field(body, "parameters", f.storageParameters)
	case "Role", "ClusterRole":
		f.entriesOf(body, "rules", f.policyRule)
	}
	f.rows(root, builtinRows[kind], scope{boundByJava: true})
}

var ingressAnnotations = []struct {
	key string
	typ Type
}{
	{"ingress.kubernetes.io/auth-secret", Secret},
	{"nginx.ingress.kubernetes.io/auth-secret", Secret},
	{"nginx.ingress.kubernetes.io/auth-tls-secret", Secret},
	{"nginx.ingress.kubernetes.io/proxy-ssl-secret", Secret},
	{"nginx.ingress.kubernetes.io/auth-proxy-set-headers", ConfigMap},
	{"nginx.ingress.kubernetes.io/custom-headers", ConfigMap},
	{"nginx.ingress.kubernetes.io/fastcgi-params-configmap", ConfigMap},
}

// ingressAnnotations reads values of the form name or namespace/name.
func (f *finder) ingressAnnotations(metadata slot) {
	f.field(asMap(metadata.value), "annotations", func(annotations slot) {
		for _, annotation := range ingressAnnotations {
			f.field(asMap(annotations.value), annotation.key, func(at slot) {
				text, _ := at.value.(string)
				namespace, name, qualified := strings.Cut(text, "/")
				if !qualified {
					namespace, name = "", text
				}
				f.protect(annotation.typ, namespace, name)
			})
		}
	})
}

func (f *finder) storageParameters(at slot) {
	parameters := asMap(at.value)
	for _, key := range slices.Sorted(maps.Keys(parameters)) {
		var namespaceKey string
		switch {
		case key == "secretRef":
			namespaceKey = "secretNamespace"
		case key == "secretName", key == "adminSecretName", key == "userSecretName",
			strings.HasPrefix(key, "csi.storage.k8s.io/") && strings.HasSuffix(key, "-secret-name"):
			namespaceKey = key + "space"
		default:
			continue
		}
		// The provisioner fills in ${pvc.namespace} and the like for each claim.
		name, namespace := stringAt(parameters, key), stringAt(parameters, namespaceKey)
		if strings.Contains(namespace, "${") {
			namespace = ""
		}
		if !strings.Contains(name, "${") {
			f.field(parameters, key, func(slot) { f.protect(Secret, namespace, name) })
		}
	}
}

func (f *finder) policyRule(at slot) {
	rule := asMap(at.value)
	grants := func(key, want string) bool {
		return slices.ContainsFunc(asList(rule[key]), func(value any) bool { return value == want || value == "*" })
	}
	if !grants("apiGroups", "") {
		return
	}
	f.entriesOf(rule, "resourceNames", func(entry slot) {
		name, _ := entry.value.(string)
		if grants("resources", "configmaps") {
			f.protect(ConfigMap, "", name)
		}
		if grants("resources", "secrets") {
			f.protect(Secret, "", name)
		}
	})
}

func (f *finder) protect(typ Type, namespace, name string) {
	if name != "" {
		f.add(Site{Type: typ, Name: name, Namespace: namespace, ProtectOnly: true})
	}
}
