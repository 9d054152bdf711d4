# The API server's own record of what the operator writes.
apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [RequestReceived]
rules:
  - level: Metadata
    users: ["system:serviceaccount:proofbox-system:proofbox-operator"]
    verbs: [create, update, patch, delete, deletecollection]
