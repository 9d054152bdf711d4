{{- if and .Values.store.s3.url (not .Values.store.s3.secret) (not .Values.store.s3.serviceAccount) }}
{{- fail "store.s3.url needs store.s3.secret, a Secret with AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or store.s3.serviceAccount" }}
{{- end }}
{{- $values := pick .Values "upstreamProxy" "noProxy" "extraCABundle" "directEgressTargets" "imagePullSecrets" "supervisor" "store" "sandbox" "guard" | merge (dict "gatewayEnabled" .Values.gateway.enabled "architecture" .Values.image.architecture) | toJson -}}
apiVersion: v1
kind: ConfigMap
metadata:
  name: proofbox-operator
  namespace: {{ .Release.Namespace }}
  labels: {{- include "proofbox.labels" . | nindent 4 }}
data:
  values.json: {{ $values | quote }}
{{- /* NetworkPolicies cannot select a pod on the host's network, so the pods that lead never run there. */}}
{{- $webhookPort := int .Values.webhook.port }}
{{- range $role := ternary (list "operator" "webhook") (list "operator") .Values.webhook.hostNetwork }}
{{- $onHost := eq $role "webhook" }}
{{- $metricsPort := ternary (add1 $webhookPort) 8080 $onHost }}
{{- with $ }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: proofbox-{{ $role }}
  namespace: {{ .Release.Namespace }}
  labels: {{- include "proofbox.labels" . | nindent 4 }}
spec:
  replicas: {{ .Values.replicas }}
  {{- if $onHost }}
  strategy:
    rollingUpdate: {maxSurge: 0, maxUnavailable: 1}  # a node has the port only once
  {{- end }}
  selector:
    matchLabels: {proofbox.dev/role: {{ $role }}}
  template:
    metadata:
      labels:
        proofbox.dev/role: {{ $role }}
        # A mesh's sidecar accepts every connection, so the operator's controls would always succeed.
        sidecar.istio.io/inject: "false"
        istio.io/dataplane-mode: none
        kuma.io/sidecar-injection: disabled
        {{- include "proofbox.labels" . | nindent 8 }}
      annotations:
        linkerd.io/inject: disabled
        consul.hashicorp.com/connect-inject: "false"
        proofbox.dev/values: {{ sha256sum $values | quote }}
    spec:
      serviceAccountName: proofbox-operator
      enableServiceLinks: false
      {{- if $onHost }}
      hostNetwork: true
      dnsPolicy: ClusterFirstWithHostNet
      {{- end }}
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {proofbox.dev/role: {{ $role }}}
      containers:
        - name: operator
          image: {{ include "proofbox.image" (list . "operator") }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args:
            - --namespace={{ .Release.Namespace }}
            - --guard-image={{ include "proofbox.image" (list . "guard") }}
            - --supervisor-image={{ include "proofbox.image" (list . "supervisor") }}
            {{- if .Values.store.enabled }}
            - --store-image={{ include "proofbox.image" (list . "store") }}
            {{- end }}
            - --image-pull-policy={{ .Values.image.pullPolicy }}
            - --default-runtime-class
            - {{ .Values.defaultRuntimeClass | quote }}
            {{- range .Values.defaultIsolation }}
            - --default-isolation={{ . }}
            {{- end }}
            - --cluster-domain={{ .Values.clusterDomain }}
            - --root-key-generation={{ .Values.rootKeyGeneration | int }}
            - --values=/etc/proofbox/values.json
            - --webhook-port={{ $webhookPort }}
            - --metrics-port={{ $metricsPort }}
            {{- if $onHost }}
            - --webhook-only
            {{- end }}
            {{- range .Values.waive }}
            - --waive={{ . }}
            {{- end }}
          {{- with .Values.upstreamProxySecret }}
          env:
            - {name: PROOFBOX_PROXY_USERNAME, valueFrom: {secretKeyRef: {name: {{ quote . }}, key: username}}}
            - {name: PROOFBOX_PROXY_PASSWORD, valueFrom: {secretKeyRef: {name: {{ quote . }}, key: password}}}
          {{- end }}
          ports:
            - {name: webhook, containerPort: {{ $webhookPort }}}
            - {name: metrics, containerPort: {{ $metricsPort }}}
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            periodSeconds: 2
            timeoutSeconds: 5
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            timeoutSeconds: 10
          resources: {{- toYaml .Values.resources | nindent 12 }}
          terminationMessagePolicy: FallbackToLogsOnError
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: values, mountPath: /etc/proofbox, readOnly: true}
      volumes:
        - {name: values, configMap: {name: proofbox-operator}}
      {{- include "proofbox.placement" (list . .Values) | indent 6 }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: proofbox-{{ $role }}
  namespace: {{ .Release.Namespace }}
  labels: {{- include "proofbox.labels" . | nindent 4 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {proofbox.dev/role: {{ $role }}}
{{- end }}
{{- end }}
---
apiVersion: v1
kind: Service
metadata:
  name: proofbox-metrics
  namespace: {{ .Release.Namespace }}
  labels: {{- include "proofbox.labels" . | nindent 4 }}
spec:
  clusterIP: None
  selector: {proofbox.dev/role: operator}
  ports:
    - {name: metrics, port: 8080, targetPort: metrics}
