apiVersion: v2
name: proofbox
description: Sandboxes for AI agents, whose containment is tested before their workload starts
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.33.0-0"
