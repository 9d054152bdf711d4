# Unknown fields under spec are kept so that the webhook can refuse them. Pruning would drop them in silence.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: sandboxpolicies.proofbox.dev
spec:
  group: proofbox.dev
  scope: Namespaced
  names:
    kind: SandboxPolicy
    listKind: SandboxPolicyList
    singular: sandboxpolicy
    plural: sandboxpolicies
    shortNames: [sbxpolicy]
    categories: [proofbox]
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - {name: Accepted, type: string, jsonPath: '.status.conditions[?(@.type=="Accepted")].status'}
        - {name: Ready, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].status'}
        - {name: Reason, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].reason'}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
      schema:
        openAPIV3Schema:
          description: >-
            What sandboxes may reach, and how they must be isolated. It has to pass a least-privilege check.
          type: object
          properties:
            spec:
              description: An empty spec allows nothing.
              type: object
              x-kubernetes-preserve-unknown-fields: true
              properties:
                isolation:
                  description: >-
                    The runtimes that a pod may be found to run under. The default is gVisor and Kata.
                    SharedKernel is refused by the least-privilege check.
                  type: array
                  maxItems: 3
                  items: {type: string, enum: [gVisor, Kata, SharedKernel]}
                egress:
                  description: A connection is allowed when one rule matches its host, port and address.
                  type: array
                  maxItems: 1000
                  items:
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                    required: [hosts]
                    properties:
                      name: {type: string, maxLength: 253, description: Names the rule in the supervisor's log.}
                      hosts:
                        description: >-
                          Names or IP addresses. A leading "*." stands for one label and "**." for one or more.
                          Neither matches the name that follows it.
                        type: array
                        maxItems: 1000
                        items: {type: string}
                      ports:
                        description: TCP ports. The default is 443.
                        type: array
                        maxItems: 1000
                        items: {type: integer, minimum: 1, maximum: 65535}
                      allowedCIDRs:
                        description: Private ranges that the hosts may resolve to. Without it they must be public.
                        type: array
                        maxItems: 1000
                        items: {type: string}
            status:
              description: What the operator has seen.
              type: object
              properties:
                conditions:
                  description: >-
                    Accepted: it passes the least-privilege check. Ready: every supervisor enforces this generation.
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [type]
                  items:
                    type: object
                    required: [type, status]
                    properties:
                      type: {type: string, description: What the condition is about.}
                      status: {type: string, enum: ["True", "False", Unknown], description: Whether it holds.}
                      reason: {type: string, description: A stable word for the cause.}
                      message: {type: string, description: The cause and the way out.}
                      lastTransitionTime: {type: string, format: date-time, description: When the status last changed.}
                      observedGeneration: {type: integer, format: int64, description: The generation that it is about.}
