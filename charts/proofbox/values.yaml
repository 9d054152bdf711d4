image:
  # Holds the images operator, supervisor and guard.
  repository: localhost/proofbox
  # Empty means the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent

# For pod templates that name no RuntimeClass. Its pods must turn out to run under gVisor or Kata.
defaultRuntimeClass: gvisor

# Least-privilege rules that are lifted in every namespace, such as shared-kernel.
waive: []

# Operator pods. All serve the webhook, and one reconciles.
replicas: 2

# Of each operator pod.
resources:
  requests: {cpu: 50m, memory: 64Mi}
  limits: {memory: 512Mi}
