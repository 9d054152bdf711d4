# Warm interpreters with no network, for interpreter.py.
apiVersion: proofbox.dev/v1alpha1
kind: SandboxPolicy
metadata: {name: interpreter}
spec:
  tools:
    - {name: python, write: [/workspace], limits: {memory: 512Mi, processes: 32, timeout: 30s}}
---
apiVersion: proofbox.dev/v1alpha1
kind: SandboxPool
metadata: {name: interpreter}
spec:
  replicas: 2
  policyRef: {name: interpreter}
  podTemplate:
    spec:
      terminationGracePeriodSeconds: 1
      containers:
        - {name: main, image: "python:3.12", command: [sleep, infinity], workingDir: /workspace}
