# pip install, and no upload.
apiVersion: proofbox.dev/v1alpha1
kind: SandboxPolicy
metadata: {name: pypi}
spec:
  egress:
    - name: index
      hosts: [pypi.org]
      http: [{methods: [GET], paths: ["/simple/**"]}]
    - name: files
      hosts: [files.pythonhosted.org]
      http: [{methods: [GET], paths: ["/packages/**"]}]
