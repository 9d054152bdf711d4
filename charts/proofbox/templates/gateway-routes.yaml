{{- $gateway := .Values.gateway }}
{{- $hosts := list (include "proofbox.gatewayHost" .) (include "proofbox.previewHosts" .) }}
{{- if and $gateway.enabled (or $gateway.ingress.enabled $gateway.httpRoute.parentRefs) (not $gateway.url) }}
{{- fail "gateway.ingress and gateway.httpRoute need gateway.url, whose host they route" }}
{{- end }}
{{- if and $gateway.enabled $gateway.ingress.enabled }}
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: proofbox-gateway
  namespace: {{ .Release.Namespace }}
  labels: {{- include "proofbox.labels" . | nindent 4 }}
  annotations: {{ toJson $gateway.ingress.annotations }}
spec:
  {{- with $gateway.ingress.className }}
  ingressClassName: {{ quote . }}
  {{- end }}
  tls:
    - hosts: {{ toJson $hosts }}
      {{- with $gateway.tlsSecret }}
      secretName: {{ quote . }}
      {{- end }}
  rules:
    {{- range $hosts }}
    - host: {{ quote . }}
      http:
        paths:
          - {path: /, pathType: Prefix, backend: {service: {name: proofbox-gateway, port: {name: https}}}}
    {{- end }}
{{- end }}
{{- if and $gateway.enabled $gateway.httpRoute.parentRefs }}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata:
  name: proofbox-gateway
  namespace: {{ .Release.Namespace }}
  labels: {{- include "proofbox.labels" . | nindent 4 }}
spec:
  parentRefs: {{ toJson $gateway.httpRoute.parentRefs }}
  hostnames: {{ toJson $hosts }}
  rules:
    - backendRefs: [{name: proofbox-gateway, port: 443}]
      # A command's output is one long response.
      timeouts: {request: 0s}
{{- end }}
