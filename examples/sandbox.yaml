apiVersion: proofbox.dev/v1alpha1
kind: SandboxPolicy
metadata: {name: coding}
spec:
  egress:
    - name: packages
      hosts: [packages.upstream.test]
      allowedCIDRs: [10.201.0.0/24]  # only because this host's address is private
---
apiVersion: proofbox.dev/v1alpha1
kind: SandboxPool
metadata: {name: toolbox}
spec:
  replicas: 3
  policyRef: {name: coding}
  podTemplate:
    spec:
      containers:
        - {name: main, image: localhost/proofbox/toolbox:1, command: [/.proofbox/guard, idle]}
---
apiVersion: proofbox.dev/v1alpha1
kind: Sandbox
metadata: {name: agent}
spec:
  poolRef: {name: toolbox}
