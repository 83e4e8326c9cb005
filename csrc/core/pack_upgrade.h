// Brings the table of a pack that an earlier release built to the current version of the ABI.
#pragma once

#include "pack/abi.h"

namespace opweave::abi {

// For a version from kOldestVersion to kVersion. What it makes lasts as the library does, for ever.
const Table& upgraded(const Table& table);

}  // namespace opweave::abi
