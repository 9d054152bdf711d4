{{- if .Values.store.enabled }}
# For `kubectl sandbox cp`. It allows only GET, and the operator serves nothing without a snapshot's secret.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: proofbox-download
  namespace: {{ .Release.Namespace }}
  labels: {{- include "proofbox.labels" . | nindent 4 }}
rules:
  - apiGroups: [""]
    resources: [services/proxy]
    resourceNames: ["https:proofbox-webhook:webhook"]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: proofbox-download
  namespace: {{ .Release.Namespace }}
  labels: {{- include "proofbox.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: proofbox-download}
subjects:
  - {apiGroup: rbac.authorization.k8s.io, kind: Group, name: system:authenticated}
{{- if .Values.store.s3.url }}
---
# With a volume there is one replica, which a budget would keep from ever being drained.
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: proofbox-store
  namespace: {{ .Release.Namespace }}
  labels: {{- include "proofbox.labels" . | nindent 4 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {proofbox.dev/role: store}
{{- end }}
{{- end }}
