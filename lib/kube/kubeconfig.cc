#include <yaml-cpp/yaml.h>

#include <filesystem>

#include "lib/base/crypto.h"
#include "lib/base/system.h"
#include "lib/kube/credentials.h"
#include "lib/kube/exec_plugin.h"

namespace proofbox::kube {
namespace {

// A mapping, with the folder of its file, against which its paths are read.
struct Section {
  YAML::Node node;
  std::filesystem::path folder;

  std::string Text(const std::string& key) const {
    return node[key].IsDefined() && node[key].IsScalar() ? node[key].Scalar() : "";
  }
  std::string Path(const std::string& key) const { return folder / Text(key); }

  // From `key-data`, or from the file that `key` names.
  Result<std::string> Pem(const std::string& key) const {
    if (const std::string data = Text(key + "-data"); !data.empty()) {
      return DecodeBase64(data).map_error(
          [&](const std::string& why) { return Cat("cannot read ", key, "-data: ", why); });
    }
    return Text(key).empty() ? std::string() : ReadFile(Path(key));
  }

  Result<> Refuse(std::initializer_list<const char*> unsupported) const {
    for (const char* key : unsupported) {
      if (node[key].IsDefined() && !node[key].IsNull() && Text(key) != "false") return Fail(key, " is not supported");
    }
    return {};
  }
};

Result<Section> FindNamed(const std::vector<Section>& files, const std::string& kind, const std::string& name) {
  for (const Section& file : files) {
    for (const YAML::Node& entry : file.node[kind + "s"]) {
      if (Section{entry}.Text("name") == name) return Section{entry[kind], file.folder};
    }
  }
  return Fail("there is no ", kind, " called ", Quote(name));
}

Result<Server> ReadServer(const Section& cluster) {
  if (auto known = cluster.Refuse({"insecure-skip-tls-verify", "proxy-url", "tls-server-name"}); !known) {
    return Fail(known.error());
  }
  if (!cluster.Text("server").starts_with("https://")) return Fail("the server must be an https:// URL");
  if (cluster.Text("server").starts_with("https://[")) {
    return Fail("the server cannot be an IPv6 address. Use a name that its certificate has.");
  }
  return cluster.Pem("certificate-authority").map([&](const std::string& ca) {
    return Server{cluster.Text("server"), ca};
  });
}

ExecPlugin ReadPlugin(const Section& exec) {
  const bool is_path = exec.Text("command").find('/') != std::string::npos;
  ExecPlugin plugin{exec.Text("apiVersion"), {is_path ? exec.Path("command") : exec.Text("command")}};
  for (const YAML::Node& argument : exec.node["args"]) plugin.command.push_back(argument.Scalar());
  for (const YAML::Node& node : exec.node["env"]) {
    const Section variable{node};
    plugin.environment.push_back(variable.Text("name") + "=" + variable.Text("value"));
  }
  return plugin;
}

Result<CredentialSourcePtr> ReadUser(const Section& user, const Server& server) {
  const auto source = [&server](auto fetch) { return std::make_shared<CredentialSource>(server, std::move(fetch)); };
  if (auto known = user.Refuse({"auth-provider", "username", "as", "as-groups"}); !known) return Fail(known.error());
  if (const YAML::Node exec = user.node["exec"]; exec.IsDefined() && exec.IsMap()) {
    return source([plugin = ReadPlugin({exec, user.folder})] { return RunExecPlugin(plugin); });
  }
  if (!user.Text("tokenFile").empty()) return source([path = user.Path("tokenFile")] { return ReadTokenFile(path); });
  const auto certificate = user.Pem("client-certificate");
  const auto key = user.Pem("client-key");
  if (!certificate || !key) return Fail(certificate ? key.error() : certificate.error());
  return source([fixed = Credentials{user.Text("token"), *certificate, *key}] { return fixed; });
}

Result<CredentialSourcePtr> Load(const std::vector<std::string>& paths) {
  std::vector<Section> files;
  std::string current;
  for (const std::string& path : paths) {
    const auto text = ReadFile(path);
    if (!text) return Fail(text.error());
    files.push_back({YAML::Load(*text), std::filesystem::absolute(path).parent_path()});
    if (current.empty()) current = files.back().Text("current-context");
  }
  if (current.empty()) return Fail("no current-context is set");
  const auto context = FindNamed(files, "context", current);
  if (!context) return Fail(context.error());
  auto server = FindNamed(files, "cluster", context->Text("cluster")).and_then(ReadServer);
  if (!server) return Fail(server.error());
  const auto user = FindNamed(files, "user", context->Text("user"));
  if (!user) return Fail(user.error());
  return ReadUser(*user, *server);
}

}  // namespace

Result<CredentialSourcePtr> LoadKubeconfig(const std::vector<std::string>& paths) {
  const auto explain = [&paths](const std::string& why) { return Cat("kubeconfig ", Join(paths, ":"), ": ", why); };
  try {
    return Load(paths).map_error(explain);
  } catch (const YAML::Exception& error) {
    return Fail(explain(error.what()));
  }
}

}  // namespace proofbox::kube
