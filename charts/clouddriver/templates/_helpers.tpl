{{- define "clouddriver.name" -}}
{{ .Values.fullnameOverride | default .Release.Name | trunc 50 | trimSuffix "-" }}
{{- end }}

{{/* The name label follows the release, so that beside a Java Clouddriver, a
release with another name stays out of that one's Service. */}}
{{- define "clouddriver.selector" -}}
app.kubernetes.io/name: {{ include "clouddriver.name" . | quote }}
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "clouddriver.labels" -}}
{{ include "clouddriver.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/part-of: spinnaker
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{- define "clouddriver.metadata" -}}
name: {{ include "clouddriver.name" . | quote }}
namespace: {{ .Release.Namespace | quote }}
labels: {{- include "clouddriver.labels" . | nindent 2 }}
{{- end }}

{{- define "clouddriver.serviceAccount" -}}
{{- if and (not .Values.serviceAccount.create) (not .Values.serviceAccount.name) }}
{{- fail "serviceAccount.name is needed when serviceAccount.create is false" }}
{{- end }}
{{- .Values.serviceAccount.name | default (include "clouddriver.name" .) }}
{{- end }}

{{- define "clouddriver.replicas" -}}
{{- $sqlite := eq .Values.database.engine "sqlite" }}
{{- $replicas := kindIs "invalid" .Values.replicas | ternary (ternary 1 2 $sqlite) .Values.replicas | int }}
{{- if and $sqlite (gt $replicas 1) }}
{{- fail "SQLite serves one replica; for more, set database.engine to mysql" }}
{{- end }}
{{- $replicas }}
{{- end }}

{{- define "clouddriver.config" -}}
{{- $config := deepCopy .Values.config }}
{{- if .Values.localAccount.enabled }}
{{- $kubernetes := get $config "kubernetes" | default dict }}
{{- $account := dict "name" .Values.localAccount.name "namespaces" .Values.rbac.namespaces }}
{{- $_ := set $kubernetes "accounts" (append (get $kubernetes "accounts" | default list) $account) }}
{{- $_ = set $config "kubernetes" $kubernetes }}
{{- end }}
{{- if .Values.tls.existingSecret }}
{{- $tls := dict "certFile" "/etc/clouddriver/tls/tls.crt" "keyFile" "/etc/clouddriver/tls/tls.key" }}
{{- if .Values.tls.requireClientCertificate }}{{ $_ := set $tls "clientCAFile" "/etc/clouddriver/tls/ca.crt" }}{{ end }}
{{- $config = merge $config (dict "clouddriver" (dict "tls" $tls)) }}
{{- else if .Values.tls.requireClientCertificate }}
{{- fail "tls.requireClientCertificate needs tls.existingSecret" }}
{{- end }}
{{- toYaml $config }}
{{- end }}

{{/* A kubelet has no client certificate, so it can then only knock on the port. */}}
{{- define "clouddriver.probe" -}}
{{- $tls := .root.Values.tls }}
{{- if $tls.requireClientCertificate -}}
tcpSocket: {port: http}
{{- else -}}
httpGet: {path: {{ .path }}, port: http, scheme: {{ $tls.existingSecret | empty | ternary "HTTP" "HTTPS" }}}
{{- end }}
timeoutSeconds: 3
{{- end }}
