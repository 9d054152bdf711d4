#include "lib/policy/match/protocol.h"

#include <map>

namespace proofbox::policy {

bool IsWebPort(std::uint16_t port) { return port == 80 || port == 443 || port == 8080 || port == 8443; }

std::string_view NonHttpServiceAt(std::uint16_t port) {
  static const std::map<std::uint16_t, std::string_view> kServices = {
      {21, "FTP"},          {22, "SSH"},      {25, "SMTP"},   {53, "DNS"},          {143, "IMAP"},
      {389, "LDAP"},        {465, "SMTP"},    {587, "SMTP"},  {636, "LDAP"},        {993, "IMAP"},
      {1433, "SQL Server"}, {1521, "Oracle"}, {1883, "MQTT"}, {3306, "MySQL"},      {4222, "NATS"},
      {5432, "PostgreSQL"}, {5671, "AMQP"},   {5672, "AMQP"}, {6379, "Redis"},      {8883, "MQTT"},
      {9042, "Cassandra"},  {9092, "Kafka"},  {9418, "git"},  {11211, "memcached"}, {27017, "MongoDB"}};
  const auto found = kServices.find(port);
  return found == kServices.end() ? "" : found->second;
}

}  // namespace proofbox::policy
