# The demo shows this being rejected.
apiVersion: proofbox.dev/v1alpha1
kind: SandboxPolicy
metadata: {name: too-broad}
spec:
  egress:
    - hosts: ["*.github.io"]
