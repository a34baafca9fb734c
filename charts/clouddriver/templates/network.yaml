apiVersion: v1
kind: Service
metadata: {{- include "clouddriver.metadata" . | nindent 2 }}
spec:
  selector: {{- include "clouddriver.selector" . | nindent 4 }}
  ports: [{name: http, port: 7002, targetPort: http}]

{{- with .Values.networkPolicy }}
{{- if .enabled }}
{{- $namespace := .spinnakerNamespace | default $.Release.Namespace }}
{{- $halyard := list }}
{{- range .services }}{{ $halyard = append $halyard (print "spin-" .) }}{{ end }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {{- include "clouddriver.metadata" $ | nindent 2 }}
spec:
  podSelector:
    matchLabels: {{- include "clouddriver.selector" $ | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    - ports: [{port: 7002}]
      from:
        # The labels of spinnaker-kustomize, and those of Halyard.
        {{- range $label, $values := dict "app.kubernetes.io/name" .services "cluster" $halyard }}
        - namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: {{ quote $namespace }}}}
          podSelector: {matchExpressions: [{key: {{ $label }}, operator: In, values: {{ toJson $values }}}]}
        {{- end }}
        {{- with .extraFrom }}{{ toYaml . | nindent 8 }}{{ end }}
{{- end }}
{{- end }}

{{- if .Values.serviceMonitor.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata: {{- include "clouddriver.metadata" . | nindent 2 }}
  {{- with .Values.serviceMonitor.labels }}{{ toYaml . | nindent 4 }}{{ end }}
spec:
  selector:
    matchLabels: {{- include "clouddriver.selector" . | nindent 6 }}
  endpoints:
    - port: http
      path: /metrics
      {{- if .Values.tls.existingSecret }}
      scheme: https
      tlsConfig: {{- toYaml .Values.serviceMonitor.tlsConfig | nindent 8 }}
      {{- end }}
{{- end }}
