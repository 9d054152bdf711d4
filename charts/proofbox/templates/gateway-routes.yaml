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
  {{- /* Calls stream both ways, may be of any size, and may be silent for as long as a command runs. */}}
  {{- $nginx := dict "backend-protocol" "HTTPS" "proxy-body-size" "0" "proxy-buffering" "off" "proxy-request-buffering" "off" "proxy-read-timeout" "86400" "proxy-send-timeout" "86400" }}
  {{- $annotations := dict }}
  {{- range $name, $value := $nginx }}
  {{- $_ := set $annotations (printf "nginx.ingress.kubernetes.io/%s" $name) $value }}
  {{- end }}
  annotations: {{ mergeOverwrite $annotations $gateway.ingress.annotations | toJson }}
spec:
  {{- with $gateway.ingress.className }}
  ingressClassName: {{ quote . }}
  {{- end }}
  tls:
    - hosts: {{ toJson $hosts }}
      secretName: {{ $gateway.tlsSecret | default "proofbox-gateway-tls" | quote }}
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
{{- $authority := $gateway.httpRoute.backendCA | default "Gateway" }}
{{- if ne $authority "None" }}
---
# Without this, the controller would speak plain HTTP to the gateway's TLS port.
apiVersion: gateway.networking.k8s.io/v1
kind: BackendTLSPolicy
metadata:
  name: proofbox-gateway
  namespace: {{ .Release.Namespace }}
  labels: {{- include "proofbox.labels" . | nindent 4 }}
spec:
  targetRefs: [{group: "", kind: Service, name: proofbox-gateway}]
  validation:
    hostname: {{ include "proofbox.gatewayHost" . | quote }}
    {{- if eq $authority "System" }}
    wellKnownCACertificates: System
    {{- else }}
    caCertificateRefs: [{group: "", kind: ConfigMap, name: proofbox-gateway}]
    {{- end }}
{{- end }}
{{- end }}
