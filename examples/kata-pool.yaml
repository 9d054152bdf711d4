# Warm virtual machines. The cluster needs a RuntimeClass called kata, and each pod must turn out to run under it.
apiVersion: proofbox.dev/v1alpha1
kind: SandboxPolicy
metadata: {name: virtual-machines}
spec:
  isolation: [Kata]
  allowRoot: true
---
apiVersion: proofbox.dev/v1alpha1
kind: SandboxPool
metadata: {name: kata}
spec:
  replicas: 2
  policyRef: {name: virtual-machines}
  podTemplate:
    spec:
      runtimeClassName: kata
      containers:
        - name: main
          image: python:3.12
          command: [/.proofbox/guard, idle]
          resources: {requests: {cpu: 100m}, limits: {cpu: "2", memory: 2Gi}}
