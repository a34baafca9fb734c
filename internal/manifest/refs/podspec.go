package refs

// The rows of a PodSpec are written once here. A kind, a mapping or the search
// by shape only says where the containers and volumes are.
var (
	envRows = []row{
		{typ: ConfigMap, path: mustPath("valueFrom.configMapKeyRef.name"), essential: true, boundByJava: true},
		{typ: Secret, path: mustPath("valueFrom.secretKeyRef.name"), essential: true, boundByJava: true},
	}
	envFromRows = []row{
		{typ: ConfigMap, path: mustPath("configMapRef.name"), essential: true, boundByJava: true},
		{typ: Secret, path: mustPath("secretRef.name"), essential: true, boundByJava: true},
	}
	volumeRows = []row{
		{typ: ConfigMap, path: mustPath("configMap.name"), essential: true, boundByJava: true},
		{typ: Secret, path: mustPath("secret.secretName"), essential: true, boundByJava: true},
		{typ: ConfigMap, path: mustPath("projected.sources[].configMap.name"), essential: true, boundByJava: true},
		{typ: Secret, path: mustPath("projected.sources[].secret.name"), essential: true, boundByJava: true},
		{typ: Secret, path: mustPath("csi.nodePublishSecretRef.name"), essential: true},
		{typ: Secret, path: mustPath("azureFile.secretName"), essential: true},
		{typ: Secret, path: mustPath(driverSecret), essential: true},
		{typ: Image, path: mustPath("image.reference"), essential: true},
	}
	imageRow       = row{typ: Image, essential: true, boundByJava: true}
	pullSecretRows = []row{{typ: Secret, path: mustPath("imagePullSecrets[].name")}}

	containerLists = []string{"containers", "initContainers", "ephemeralContainers"}
	plainContainer = containerLayout{
		name: mustPath("name"), image: mustPath("image"), env: mustPath("env"), envFrom: mustPath("envFrom"),
	}
)

const driverSecret = "['cephfs','cinder','flexVolume','iscsi','rbd','scaleIO','storageos'].secretRef.name"

// containerLayout says where the parts of a container are, starting from it.
type containerLayout struct {
	name, image, env, envFrom path
}

func (f *finder) podSpec(at slot, in scope) {
	spec := asMap(at.value)
	for _, key := range containerLists {
		in := in
		in.boundByJava = in.boundByJava && key != "ephemeralContainers"
		f.entriesOf(spec, key, func(container slot) { f.container(container, &plainContainer, in) })
	}
	f.entriesOf(spec, "volumes", func(volume slot) { f.rows(volume, volumeRows, in) })
	f.rows(at, pullSecretRows, in)
}

func (f *finder) container(at slot, layout *containerLayout, in scope) {
	f.follow(at, layout.name, func(name slot) { in.container, _ = name.value.(string) })
	if layout.image != nil {
		f.follow(at, layout.image, func(image slot) { f.match(image, &imageRow, in) })
	}
	f.followEach(at, layout.env, func(variable slot) { f.rows(variable, envRows, in) })
	f.followEach(at, layout.envFrom, func(source slot) { f.rows(source, envFromRows, in) })
}

func (w *walker) entriesOf(owner map[string]any, key string, visit func(slot)) {
	w.field(owner, key, func(list slot) { w.entries(list, visit) })
}
