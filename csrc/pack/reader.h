// The runtime's side of the ABI: reads a table whose records may have other sizes than its own.
#pragma once

#include <stdexcept>

#include "pack/abi.h"

namespace opweave::abi {

// The pack was built by a later release, and depends on something that this one does not know.
struct UnknownField : std::runtime_error {
  UnknownField() : runtime_error("it uses a feature of a later opweave") {}
};

// Nothing else is known of another version's table, not even its alignment.
int32_t version_of(const void* table);

// A copy of a table of this version, in which every record has this runtime's size. Like the
// library that it points into, it is never freed.
const Table& read_table(const void* table);

}  // namespace opweave::abi
