apiVersion: v1
kind: Service
metadata:
  name: proofbox-webhook
  namespace: {{ .Release.Namespace }}
  labels: {{- include "proofbox.labels" . | nindent 4 }}
spec:
  selector: {{- include "proofbox.selector" . | nindent 4 }}
  ports:
    - {name: webhook, port: 443, targetPort: webhook}
---
# The operator fills in caBundle.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: proofbox
  labels: {{- include "proofbox.labels" . | nindent 4 }}
webhooks:
  - name: validate.proofbox.dev
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Fail
    timeoutSeconds: 10
    clientConfig:
      service:
        name: proofbox-webhook
        namespace: {{ .Release.Namespace }}
        path: /validate
    rules:
      - apiGroups: [proofbox.dev]
        apiVersions: [v1alpha1]
        resources: [sandboxes, sandboxpools, sandboxpolicies]
        operations: [CREATE, UPDATE]
    matchConditions:
      # Labels and finalizers can change while the operator is down, and on an object that no longer passes.
      - name: spec-is-new
        expression: oldObject == null || object.?spec != oldObject.?spec
      # The schema says all there is to say about a bare claim, so it is spared the call.
      - name: more-than-a-claim
        expression: >-
          !(request.kind.kind == 'Sandbox' && has(object.spec) && size(object.spec) == 1 &&
          has(object.spec.poolRef) && size(object.spec.poolRef) == 1)
