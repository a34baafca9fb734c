package config

import (
	"cmp"
	"os"
	"strings"
)

const podNamespaceFile = "/var/run/secrets/kubernetes.io/serviceaccount/namespace"

func (l *loader) inPod() bool { return l.env.values["KUBERNETES_SERVICE_HOST"] != "" }

// podNamespace finds the namespace that the service runs in, as kubectl does.
func (l *loader) podNamespace() string {
	if !l.inPod() {
		return ""
	}
	// A pod need not have the file.
	mounted, _ := os.ReadFile(podNamespaceFile)
	return cmp.Or(l.env.values["POD_NAMESPACE"], strings.TrimSpace(string(mounted)))
}

// warnOfTemporaryDatabase is for an install that names no database, as one on Redis does.
func (l *loader) warnOfTemporaryDatabase() {
	named := l.root.at("clouddriver.database").given() || l.config.Service.Database != Default().Service.Database
	redis := l.root.child("redis").written() || l.root.at("redis.enabled").given() || l.root.at("services.redis").written()
	if !named && (redis || l.inPod() || l.files.folder != "") {
		l.config.Warnings = append(l.config.Warnings, "no database is set and Redis is not used, so tasks, their history and "+
			"stored accounts go to a SQLite file that is lost with the pod, and that replicas do not share; "+
			"set CLOUDDRIVER_DATABASE to MySQL, or to a file on a volume")
	}
}
