# For a cluster without gVisor or Kata. Not for untrusted code.
#
# It gives up kernel isolation: sandboxes run on the node's own kernel, so one kernel exploit is an escape. No policy
# can have allowRoot. The network plugin must still enforce NetworkPolicy, since nothing turns that test off.
defaultRuntimeClass: ""
defaultIsolation: [SharedKernel]
waive: [shared-kernel]
replicas: 1
gateway:
  replicas: 1
supervisor:
  replicas: 1
