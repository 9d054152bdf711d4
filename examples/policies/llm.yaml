# Calls to one LLM API. The SDK finds a placeholder in its usual variable.
#   kubectl create secret generic llm --from-file=key --from-literal=hosts=api.anthropic.com
apiVersion: proofbox.dev/v1alpha1
kind: SandboxPolicy
metadata: {name: llm}
spec:
  credentials:
    - {name: llm, env: ANTHROPIC_API_KEY, secretKeyRef: {name: llm, key: key}}
  egress:
    - name: messages
      hosts: [api.anthropic.com]
      http: [{methods: [POST], paths: [/v1/messages, /v1/messages/count_tokens]}]
      credential: llm
