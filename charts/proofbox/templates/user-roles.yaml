# Whoever may edit a namespace's pods and NetworkPolicies gains nothing more from these kinds. Boundaries are not here.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: proofbox-edit
  labels:
    {{- include "proofbox.labels" . | nindent 4 }}
    rbac.authorization.k8s.io/aggregate-to-admin: "true"
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
rules:
  - apiGroups: [proofbox.dev]
    resources: [sandboxes, sandboxsnapshots, sandboxpools, sandboxpools/scale, sandboxpolicies, sandboxapikeys]
    verbs: [get, list, watch, create, update, patch, delete, deletecollection]
  - apiGroups: [proofbox.dev]
    resources: [sandboxes/template]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: proofbox-view
  labels:
    {{- include "proofbox.labels" . | nindent 4 }}
    rbac.authorization.k8s.io/aggregate-to-view: "true"
rules:
  - apiGroups: [proofbox.dev]
    resources: [sandboxes, sandboxsnapshots, sandboxpools, sandboxpolicies, sandboxapikeys]
    verbs: [get, list, watch]
---
# For a backend that makes Sandboxes from pools. It can bring no template, and has no right to pods or Secrets.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: proofbox-claim
  labels: {{- include "proofbox.labels" . | nindent 4 }}
rules:
  - apiGroups: [proofbox.dev]
    resources: [sandboxes]
    verbs: [get, list, watch, create, update, patch, delete]
  - apiGroups: [proofbox.dev]
    resources: [sandboxpools, sandboxpolicies]
    verbs: [get, list, watch]
