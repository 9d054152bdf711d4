{{- if .Values.metrics.serviceMonitor }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: proofbox
  namespace: {{ .Release.Namespace }}
  labels: {{- include "proofbox.monitoringLabels" . | nindent 4 }}
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: proofbox}
  endpoints:
    # Without honorLabels, the operator's namespace would take the place of each pool's.
    - {port: metrics, honorLabels: true}
{{- end }}
{{- if .Values.metrics.prometheusRule }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: proofbox
  namespace: {{ .Release.Namespace }}
  labels: {{- include "proofbox.monitoringLabels" . | nindent 4 }}
spec: {{- .Files.Get "alerts.yaml" | nindent 2 }}
{{- end }}
{{- if .Values.metrics.dashboards }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: proofbox-dashboards
  namespace: {{ .Release.Namespace }}
  labels: {{- merge (include "proofbox.monitoringLabels" . | fromYaml) (dict "grafana_dashboard" "1") | toYaml | nindent 4 }}
data:
  {{- range $path, $_ := .Files.Glob "dashboards/*.json" }}
  proofbox-{{ base $path }}: |{{ $.Files.Get $path | nindent 4 }}
  {{- end }}
{{- end }}
