# Warm interpreters with no network, under the name that E2B's code interpreter SDK asks for by default.
# The image is the local cluster's. Elsewhere, build it from the Containerfile beside this file, and put its name below.
apiVersion: proofbox.dev/v1alpha1
kind: SandboxPolicy
metadata: {name: code-interpreter-v1}
spec: {}
---
apiVersion: proofbox.dev/v1alpha1
kind: SandboxPool
metadata: {name: code-interpreter-v1}
spec:
  replicas: 2
  policyRef: {name: code-interpreter-v1}
  podTemplate:
    spec:
      containers:
        - name: main
          image: localhost/proofbox/sdk:1
          command: [python3, /opt/code-interpreter/server.py]
          workingDir: /home/user
          env: [{name: HOME, value: /home/user}]
          volumeMounts: [{name: home, mountPath: /home/user}]
          resources:
            requests: {memory: 256Mi}
            limits: {memory: 1Gi}
          # The server opens this port once its kernel is ready. Its own is on loopback, which the kubelet cannot reach.
          startupProbe:
            tcpSocket: {port: 49998}
            periodSeconds: 1
            failureThreshold: 300
      volumes: [{name: home, emptyDir: {}}]
