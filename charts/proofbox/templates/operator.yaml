{{- if and .Values.store.s3.url (not .Values.store.s3.secret) }}
{{- fail "store.s3.url needs store.s3.secret, a Secret with AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY" }}
{{- end }}
{{- $values := pick .Values "upstreamProxy" "noProxy" "extraCABundle" "directEgressTargets" "imagePullSecrets" "supervisor" "store" | merge (dict "gatewayEnabled" .Values.gateway.enabled) | toJson -}}
apiVersion: v1
kind: ConfigMap
metadata:
  name: proofbox-operator
  namespace: {{ .Release.Namespace }}
  labels: {{- include "proofbox.labels" . | nindent 4 }}
data:
  values.json: {{ $values | quote }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: proofbox-operator
  namespace: {{ .Release.Namespace }}
  labels: {{- include "proofbox.labels" . | nindent 4 }}
spec:
  replicas: {{ .Values.replicas }}
  selector:
    matchLabels: {{- include "proofbox.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "proofbox.selector" . | nindent 8 }}
        {{- include "proofbox.labels" . | nindent 8 }}
      annotations:
        proofbox.dev/values: {{ sha256sum $values | quote }}
    spec:
      serviceAccountName: proofbox-operator
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{- include "proofbox.selector" . | nindent 14 }}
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
            {{- range .Values.waive }}
            - --waive={{ . }}
            {{- end }}
          {{- with .Values.upstreamProxySecret }}
          env:
            - {name: PROOFBOX_PROXY_USERNAME, valueFrom: {secretKeyRef: {name: {{ quote . }}, key: username}}}
            - {name: PROOFBOX_PROXY_PASSWORD, valueFrom: {secretKeyRef: {name: {{ quote . }}, key: password}}}
          {{- end }}
          ports:
            - {name: webhook, containerPort: 9443}
            - {name: metrics, containerPort: 8080}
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
      {{- range $field := list "imagePullSecrets" "nodeSelector" "tolerations" "affinity" "priorityClassName" }}
      {{- with get $.Values $field }}
      {{ $field }}: {{ toJson . }}
      {{- end }}
      {{- end }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: proofbox-operator
  namespace: {{ .Release.Namespace }}
  labels: {{- include "proofbox.labels" . | nindent 4 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{- include "proofbox.selector" . | nindent 6 }}
---
apiVersion: v1
kind: Service
metadata:
  name: proofbox-metrics
  namespace: {{ .Release.Namespace }}
  labels: {{- include "proofbox.labels" . | nindent 4 }}
spec:
  clusterIP: None
  selector: {{- include "proofbox.selector" . | nindent 4 }}
  ports:
    - {name: metrics, port: 8080, targetPort: metrics}
