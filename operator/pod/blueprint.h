#pragma once

#include <string>

#include "operator/model/cluster.h"
#include "operator/settings.h"

namespace proofbox {

// Everything that decides what a sandbox pod is.
struct Blueprint {
  ObjectKey policy;
  std::string pool_name;  // empty without a pool
  std::string pod_template;
  std::string runtime_class;
  std::string supervisor_ip;
  std::string revision;          // changes with any of it, and with what it refers to
  std::string operator_version;  // changes with what makes no pod unfit, such as Proofbox's own version and key
  std::string pvc_templates;
  StringMap kept_pvcs;               // of the Sandbox's earlier pod, by volume
  bool kept_pvcs_were_used = false;  // then an empty one must never take the place of one
  bool allow_root = false;
  StringMap placeholders;
  std::string runtime_handler;
  bool needs_user_namespace = false;  // for its tools, and Pod Security lets it go without a seccomp profile for that
  RunnerSettings runner;
  SharedText pool_spec;
  DefaultIds ids;
  SharedText why_not_one_pass;
  bool has_claimable_images = false;
  // These are of a pod that is made for one Sandbox.
  bool awaits_restore = false;
  OwnSettingsPtr own;
  std::int64_t first_sequence = 0;
  // How the Sandbox's choices, which are in `pod_template`, differ from its pool's pods.
  std::string other_image;  // that a warm pod can take in place
  bool must_start_cold = false;
  // What a warm pod must have to take the Sandbox's saved files.
  std::string image_digest;

  bool is_one_pass() const { return why_not_one_pass.empty(); }
};

// A blueprint, or why no pod may be made or handed out now.
using Resolution = tl::expected<Blueprint, Cause>;

struct ResolveContext {
  const Cluster& cluster;
  const Settings& settings;
  const RootKey& key;
};

Resolution Resolve(const SandboxPool& pool, const ResolveContext& context);
Resolution Resolve(const Sandbox& sandbox, const ResolveContext& context);

}  // namespace proofbox
