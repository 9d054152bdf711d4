apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
containerRuntimeEndpoint: unix:///run/containerd/containerd.sock
cgroupDriver: cgroupfs
volumePluginDir: /run/volume-plugins
authentication:
  x509:
    clientCAFile: /run/proofbox/state/pki/cluster-ca.crt

clusterDNS: [10.96.0.10, 169.254.20.10]
clusterDomain: cluster.local
resolvConf: "" # pods inherit nothing from the host's resolver

maxPods: 250
serializeImagePulls: false
registryPullQPS: 0
kubeAPIQPS: 500
kubeAPIBurst: 1000
eventRecordQPS: 500
eventBurst: 1000

# The host is somebody's machine: its swap and its full disk are no reason to stop or evict.
failSwapOn: false
oomScoreAdj: 0
evictionHard:
  nodefs.available: 0%
  imagefs.available: 0%
imageGCHighThresholdPercent: 100
