# Clone and push one repository, and open pull requests there, with a token that the sandbox never holds.
#   kubectl create secret generic github --from-file=token --from-literal=hosts=github.com,api.github.com
apiVersion: proofbox.dev/v1alpha1
kind: SandboxPolicy
metadata: {name: github}
spec:
  credentials:
    - {name: git, secretKeyRef: {name: github, key: token}, inject: {basicAuthUser: x-access-token}}
    - {name: api, secretKeyRef: {name: github, key: token}, env: GITHUB_TOKEN}
  egress:
    - name: git
      hosts: [github.com]
      http:
        - {methods: [GET], paths: [/acme/app.git/info/refs]}
        - {methods: [POST], paths: [/acme/app.git/git-upload-pack, /acme/app.git/git-receive-pack]}
      credential: git
    - name: api
      hosts: [api.github.com]
      http:
        - {methods: [GET], paths: ["/repos/acme/app/**"]}
        - {methods: [POST], paths: [/repos/acme/app/pulls]}
      credential: api
  deny:
    - {hosts: [api.github.com], http: [{paths: ["/repos/acme/app/actions/**"]}]}
