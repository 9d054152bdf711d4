#include "supervisor/proxy/audit.h"

namespace proofbox::supervisor {
namespace {

constexpr Duration kBatchTime = 20ms;
constexpr std::size_t kLongestText = 2048;

// Printable ASCII only, so that nothing from a sandbox can forge a line or drive a terminal.
void AddText(std::string& line, std::string_view key, std::string_view text) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  if (text.empty()) return;
  line.append(",\"").append(key).append("\":\"");
  for (const unsigned char c : text.substr(0, kLongestText)) {
    if (c < ' ' || c > '~' || c == '"' || c == '\\') {
      line += {'\\', 'u', '0', '0', kDigits[c >> 4], kDigits[c & 15]};
    } else {
      line += static_cast<char>(c);
    }
  }
  line += '"';
}

void AddNumber(std::string& line, std::string_view key, std::uint64_t number) {
  line.append(",\"").append(key).append("\":").append(std::to_string(number));
}

}  // namespace

void Audit::Write(const std::string& policy_name, const AuditRecord& record) {
  const auto& [target, tls, path] = record.asked.url;
  const bool denied = record.refusal && record.refusal->kind.is_denial();
  ++(denied ? traffic_.denied : record.refusal ? traffic_.failed : traffic_.allowed);
  traffic_.bytes_out += record.bytes_out;
  traffic_.bytes_in += record.bytes_in;

  if (lines_.empty()) timer_.Start(kBatchTime, [this] { Flush(); });
  lines_.append(R"({"time":")").append(FormatMicroTime(WallTime())).append("\"");
  AddText(lines_, "decision", denied ? "denied" : record.refusal ? "failed" : "allowed");
  AddText(lines_, "pod", record.pod);
  AddText(lines_, "policy", policy_name);
  AddNumber(lines_, "generation", record.generation);
  AddText(lines_, "method", record.asked.method);
  AddText(lines_, "scheme", path.empty() ? "" : tls ? "https" : "http");
  AddText(lines_, "host", target.host.text);
  if (target.port != 0) AddNumber(lines_, "port", target.port);
  AddText(lines_, "path", policy::WithoutQuery(path));
  AddText(lines_, "address",
          record.address   ? record.address->ToString()
          : record.refusal ? record.refusal->address
                           : "");
  AddText(lines_, "rule", record.permit.rule);
  AddText(lines_, "credential", record.permit.credential);
  if (record.status != 0) AddNumber(lines_, "status", record.status);
  if (record.refusal) {
    AddText(lines_, "error", record.refusal->kind.error);
    AddText(lines_, "reason", record.refusal->reason);
  }
  AddNumber(lines_, "bytesOut", record.bytes_out);
  AddNumber(lines_, "bytesIn", record.bytes_in);
  AddNumber(lines_, "durationMs", Since(record.began).count());
  lines_ += "}\n";
}

void Audit::Flush() {
  if (!lines_.empty()) sink_(lines_);
  lines_.clear();
}

}  // namespace proofbox::supervisor
