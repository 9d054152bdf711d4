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
    resources: [sandboxes, sandboxpools, sandboxpools/scale, sandboxpolicies]
    verbs: [get, list, watch, create, update, patch, delete, deletecollection]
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
    resources: [sandboxes, sandboxpools, sandboxpolicies]
    verbs: [get, list, watch]
