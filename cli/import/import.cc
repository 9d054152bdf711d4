#include "cli/import/import.h"

#include <ostream>

#include "cli/offline/check.h"
#include "lib/policy/admission.h"
#include "lib/yaml/write.h"

namespace proofbox::cli {
namespace {

Json Convert(const policy::Field& source, const Manifests& all, const std::string& policy_name) {
  const std::string version = source["apiVersion"].Text();
  if (version.starts_with("agents.x-k8s.io/") || version.starts_with("extensions.agents.x-k8s.io/"))
    return FromAgentSandbox(source, all);
  if (version.empty() && (source["version"].present() || source["network_policies"].present()))
    return FromOpenShell(source, policy_name);
  source.Reject(kDropped,
                "this is neither an agent-sandbox object nor an OpenShell policy. Apply it as it is, if you need it.");
  return nullptr;
}

}  // namespace

void ReportOthers(const policy::Field& from, std::initializer_list<std::string_view> known) {
  for (const std::string& key : from.Keys()) {
    if (std::ranges::count(known, key) == 0) from[key].Reject(kDropped, "Proofbox has nothing like it.");
  }
}

void Expect(const policy::Field& from, std::initializer_list<const char*> keys, std::string_view type) {
  for (const char* key : keys) {
    const policy::Field member = from[key];
    if (!member.present() || member.value().type_name() == type) continue;
    throw std::invalid_argument(
        Cat(member.path(), " must be of type ", type, ", not ", member.value().type_name(), "."));
  }
}

int Import(const Manifests& manifests, const std::string& policy_name, const Console& console) {
  if (!manifests.unreadable.empty()) return console.Complain(manifests.unreadable[0].ToString());
  Json objects = Json::array();
  std::set<std::string> made;
  bool whole = true;
  for (const Manifest& manifest : manifests.read) {
    policy::Findings notes;
    const Json object = Convert(policy::Field(manifest.object(), "", notes), manifests, policy_name);
    for (const policy::Finding& note : notes) {
      console.Note(Cat(Position(manifest.file, manifest.document.LineOf(note.path)), ": ", note.ToString()));
    }
    whole = whole && notes.empty();
    if (object.is_null()) continue;

    const std::string title = Cat(TextAt(object, "kind"), " ", ReadMeta(object).key.ToString());
    if (!made.insert(title).second && !TextAt(object, "metadata.name").empty()) {
      return console.Complain(Cat("two documents would both become ", title, ". Import them apart, or rename one."));
    }
    policy::Findings flaws = CheckEnvelope(object);
    if (flaws.empty()) flaws = policy::Review(FromName<Kind>(TextAt(object, "kind")).value_or(Kind::kSandbox), object);
    for (const policy::Finding& finding : flaws) {
      console.Note(Cat(title, " will be refused: ", finding.ToString()));
      whole = false;
    }
    objects.push_back(object);
    if (!console.json) console.out << "---\n" << yaml::Write(object);
  }
  if (console.json) console.out << DumpIndented({{"apiVersion", "v1"}, {"kind", "List"}, {"items", objects}});
  return whole ? kExitYes : kExitNo;
}

}  // namespace proofbox::cli
