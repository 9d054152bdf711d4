# A ceiling for namespaces labelled tier=agents. The other policies in this folder fit under it.
apiVersion: proofbox.dev/v1alpha1
kind: SandboxBoundary
metadata: {name: agents}
spec:
  namespaceSelector: {matchLabels: {tier: agents}}
  allowRoot: false
  egress:
    - {hosts: [pypi.org, "*.pythonhosted.org", registry.npmjs.org]}
    - hosts: [github.com, "*.github.com"]
      http: [{methods: [GET, POST], paths: ["/acme/**", "/repos/acme/**"]}]
      allowCredentials: true
    - {hosts: [api.anthropic.com], allowCredentials: true}
  ingress: {sameNamespaceOnly: true}
  verification: {maxInterval: 30s, onBreach: Stop}
  maxPoolReplicas: 100
  maxTTL: 8h
