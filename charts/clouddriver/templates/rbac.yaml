{{- if .Values.serviceAccount.create }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ include "clouddriver.serviceAccount" . | quote }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "clouddriver.labels" . | nindent 4 }}
  annotations: {{- toYaml .Values.serviceAccount.annotations | nindent 4 }}
{{- end }}

{{- if and .Values.rbac.create .Values.localAccount.enabled }}
{{- $name := print .Release.Namespace "-" (include "clouddriver.name" .) }}
{{- $write := "[get, list, watch, create, update, patch, delete]" }}
{{- $read := "[get, list, watch]" }}
{{- range $namespace := .Values.rbac.namespaces | default (list "") }}
{{- $kind := empty $namespace | ternary "ClusterRole" "Role" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
metadata:
  name: {{ quote $name }}
  {{- with $namespace }}
  namespace: {{ quote . }}
  {{- end }}
  labels: {{- include "clouddriver.labels" $ | nindent 4 }}
rules:
  - {apiGroups: [""], verbs: {{ $write }}, resources: [configmaps, secrets, services, serviceaccounts, pods, persistentvolumeclaims]}
  - {apiGroups: [apps], verbs: {{ $write }}, resources: [deployments, replicasets, statefulsets, daemonsets]}
  - {apiGroups: [apps], verbs: [patch], resources: [deployments/scale, replicasets/scale, statefulsets/scale]}
  - {apiGroups: [batch], verbs: {{ $write }}, resources: [jobs, cronjobs]}
  - {apiGroups: [networking.k8s.io], verbs: {{ $write }}, resources: [ingresses, networkpolicies]}
  - {apiGroups: [autoscaling], verbs: {{ $write }}, resources: [horizontalpodautoscalers]}
  - {apiGroups: [policy], verbs: {{ $write }}, resources: [poddisruptionbudgets]}
  - {apiGroups: [""], verbs: [get], resources: [pods/log]}
  # Cleanup keeps all config unless it can read every kind that may use some.
  - {apiGroups: [""], verbs: {{ $read }}, resources: [events, replicationcontrollers, podtemplates{{ if not $namespace }}, namespaces{{ end }}]}
  - {apiGroups: [apps], verbs: {{ $read }}, resources: [controllerrevisions]}
  - {apiGroups: [argoproj.io], verbs: {{ $read }}, resources: [rollouts, experiments, analysistemplates, analysisruns]}
  - {apiGroups: [monitoring.coreos.com, rabbitmq.com, gateway.networking.k8s.io], verbs: {{ $read }}, resources: ["*"]}
  {{- with $.Values.rbac.extraRules }}{{ toYaml . | nindent 2 }}{{ end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata:
  name: {{ quote $name }}
  {{- with $namespace }}
  namespace: {{ quote . }}
  {{- end }}
  labels: {{- include "clouddriver.labels" $ | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ $kind }}, name: {{ quote $name }}}
subjects:
  - {kind: ServiceAccount, name: {{ include "clouddriver.serviceAccount" $ | quote }}, namespace: {{ quote $.Release.Namespace }}}
{{- end }}
{{- end }}
