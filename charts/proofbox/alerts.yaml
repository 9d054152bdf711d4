# A Prometheus rule file. docs/runbooks.md has a section under each alert's name.
groups:
  - name: proofbox
    rules:
      - alert: ProofboxPoolExhausted
        expr: >-
          max by (namespace, pool) (proofbox_pool_pods{state="ready"}) == 0
          and max by (namespace, pool) (proofbox_pool_pods{state="desired"}) > 0
        for: 30s
        labels: {severity: warning}
        annotations:
          summary: Pool {{ $labels.namespace }}/{{ $labels.pool }} has no warm pod, so its claims start cold.
      - alert: ProofboxRefillStuck
        expr: >-
          max by (namespace, pool) (max_over_time(proofbox_pool_pods{state="ready"}[5m]))
          < max by (namespace, pool) (proofbox_pool_pods{state="desired"})
          and max by (namespace, pool) (changes(proofbox_pool_pods{state="ready"}[5m])) == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Pool {{ $labels.namespace }}/{{ $labels.pool }} is short of pods, and none has become ready.
      - alert: ProofboxBreach
        expr: sum by (reason, action) (increase(proofbox_breaches_total[10m])) > 0
        labels: {severity: critical}
        annotations:
          summary: A running sandbox lost its containment ({{ $labels.reason }}).
      - alert: ProofboxEvidenceNotChecked
        expr: sum by (namespace) (proofbox_sandbox_pods{reason=~"NotChecked|WitnessUnreachable"}) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: A required check cannot judge pods in {{ $labels.namespace }}.
      - alert: ProofboxEvidenceStale
        expr: sum by (namespace) (proofbox_sandbox_pods{reason=~"EvidenceStale|EvidenceVoid"}) > 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: Pods in {{ $labels.namespace }} are running untested.
      - alert: ProofboxOperatorMissing
        expr: absent(proofbox_leader == 1)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No operator leads, so no workload starts.
      - alert: ProofboxSupervisorMissing
        expr: max by (namespace, policy) (proofbox_policy_supervisors) == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: Policy {{ $labels.namespace }}/{{ $labels.policy }} has no supervisor in force.
