# npm install and npm audit, and no publish.
apiVersion: proofbox.dev/v1alpha1
kind: SandboxPolicy
metadata: {name: npm}
spec:
  egress:
    - name: registry
      hosts: [registry.npmjs.org]
      http:
        - {methods: [GET], paths: ["/**"]}
        - {methods: [POST], paths: ["/-/npm/v1/security/**"]}
