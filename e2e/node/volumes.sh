# shellcheck shell=bash
# A default StorageClass. The cluster has no provisioner, so it has a few volumes ready, which are folders of node1.

add_default_storage() {
  local number
  for number in {1..6}; do
    install --directory --mode 777 "/var/lib/volumes/$number"
    cat <<END
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: standard-$number}
spec:
  accessModes: [ReadWriteOnce]
  storageClassName: standard
  capacity: {storage: 100Gi}
  hostPath: {path: /var/lib/volumes/$number}
  nodeAffinity:
    required:
      nodeSelectorTerms: [{matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [node1]}]}]
END
  done | kubectl create --filename - --filename "${node:?}/config/storage-class.yaml"
}
