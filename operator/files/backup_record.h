#pragma once

#include "lib/api/resources.h"
#include "operator/model/root_key.h"

// A restore from backup strips every status, and with it the way to a Sandbox's volume claims and archive. So an
// annotation repeats that much. It is signed for the object's name, or anyone could take another's files by writing it.
namespace proofbox {

// Empty if there is nothing to find again.
std::string BackupRecordOf(const Sandbox& sandbox, const RootKey& key);
std::string BackupRecordOf(const SandboxSnapshot& snapshot, const RootKey& key);

// For an object with no status, these fill it from the record.
Sandbox WithRecordedStatus(Sandbox sandbox, const RootKey& key);
SandboxSnapshot WithRecordedStatus(SandboxSnapshot snapshot, const RootKey& key);

// What to tell the user of a record that was not signed for this object.
Cause ForeignRecord();

}  // namespace proofbox
