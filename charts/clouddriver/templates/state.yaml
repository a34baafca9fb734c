{{- $name := include "clouddriver.name" . }}
apiVersion: v1
kind: ConfigMap
metadata: {{- include "clouddriver.metadata" . | nindent 2 }}
data:
  clouddriver.yml: | {{- include "clouddriver.config" . | nindent 4 }}

{{- if not .Values.encryptionKey.existingSecret }}
{{- $key := .Values.encryptionKey.existingSecretKey }}
{{- $kept := lookup "v1" "Secret" .Release.Namespace (print $name "-key") }}
---
apiVersion: v1
kind: Secret
metadata:
  name: {{ print $name "-key" | quote }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "clouddriver.labels" . | nindent 4 }}
  # The database cannot be opened without it.
  annotations: {helm.sh/resource-policy: keep}
data:
  {{ quote $key }}: {{ $kept.data | default dict | values | first | default (randBytes 32 | b64enc) | quote }}
{{- end }}

{{- with .Values.database }}
{{- if eq .engine "sqlite" }}
{{- if or .mysql.url .mysql.existingSecret }}
{{- fail "database.mysql is set, but database.engine is sqlite" }}
{{- end }}
{{- if not .sqlite.existingClaim }}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {{- include "clouddriver.metadata" $ | nindent 2 }}
  annotations: {helm.sh/resource-policy: keep}
spec:
  accessModes: [ReadWriteOnce]
  resources: {requests: {storage: {{ quote .sqlite.size }}}}
  {{- with .sqlite.storageClass }}
  storageClassName: {{ quote . }}
  {{- end }}
{{- end }}
{{- else if not .mysql.existingSecret }}
---
apiVersion: v1
kind: Secret
metadata:
  name: {{ print $name "-database" | quote }}
  namespace: {{ $.Release.Namespace | quote }}
  labels: {{- include "clouddriver.labels" $ | nindent 4 }}
data:
  {{ quote .mysql.existingSecretKey }}: {{ required "MySQL needs database.mysql.url or database.mysql.existingSecret" .mysql.url | b64enc | quote }}
{{- end }}
{{- end }}
