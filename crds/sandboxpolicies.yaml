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
                tools:
                  description: Narrower rights for commands that are run with `/.proofbox/guard run TOOL -- COMMAND`.
                  type: array
                  maxItems: 1000
                  items:
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                    required: [name]
                    properties:
                      name: {type: string, description: What `guard run` calls it.}
                      read: {type: array, items: {type: string}, description: Absolute paths that it may read and run.}
                      write: {type: array, items: {type: string}, description: Absolute paths that it may change too.}
                      systemPaths: {type: boolean, description: "Whether it may read /usr, /bin, /lib and /etc. The default is true."}
                      network:
                        description: None, the default, or Supervisor for what the policy's egress allows.
                        type: string
                        enum: [None, Supervisor]
                      limits:
                        description: What is left out is not limited.
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                        properties:
                          memory: {x-kubernetes-int-or-string: true, description: "Address space of each process, such as 512Mi."}
                          cpuTime: {type: string, description: "CPU time of each process, in whole seconds, such as 30s."}
                          processes: {type: integer, description: Processes and threads at one time.}
                          fileSize: {x-kubernetes-int-or-string: true, description: "Size of each file that it writes, such as 100Mi."}
                          timeout: {type: string, description: "When all of its processes are killed, such as 60s."}
                verification:
                  description: How the policy's pods are tested.
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                  properties:
                    require:
                      description: Checks that must be Enforced, besides those that every pod must pass.
                      type: array
                      items: {type: string}
                    interval: {type: string, description: "How often the network is tested again, from 1s to 1h. The default is 10s."}
                    onBreach:
                      description: Stop, the default, deletes a pod that loses its containment. Report leaves it running.
                      type: string
                      enum: [Stop, Report]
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
