#pragma once

#include "lib/kube/client.h"

namespace proofbox::kube {

inline constexpr Resource kConfigMaps{"v1", "ConfigMap", "configmaps"};
inline constexpr Resource kDeployments{"apps/v1", "Deployment", "deployments"};
inline constexpr Resource kDisruptionBudgets{"policy/v1", "PodDisruptionBudget", "poddisruptionbudgets"};
inline constexpr Resource kEndpointSlices{"discovery.k8s.io/v1", "EndpointSlice", "endpointslices"};
inline constexpr Resource kEvents{"v1", "Event", "events"};
inline constexpr Resource kLeases{"coordination.k8s.io/v1", "Lease", "leases"};
inline constexpr Resource kNamespaces{"v1", "Namespace", "namespaces"};
inline constexpr Resource kNetworkPolicies{"networking.k8s.io/v1", "NetworkPolicy", "networkpolicies"};
inline constexpr Resource kNodes{"v1", "Node", "nodes"};
inline constexpr Resource kPods{"v1", "Pod", "pods"};
inline constexpr Resource kRuntimeClasses{"node.k8s.io/v1", "RuntimeClass", "runtimeclasses"};
inline constexpr Resource kSecrets{"v1", "Secret", "secrets"};
inline constexpr Resource kServices{"v1", "Service", "services"};
inline constexpr Resource kVolumeClaims{"v1", "PersistentVolumeClaim", "persistentvolumeclaims"};
inline constexpr Resource kValidatingWebhooks{"admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration",
                                              "validatingwebhookconfigurations"};

}  // namespace proofbox::kube
