// The interpreter lock: giving it up during long work, and taking it to release foreign memory.
#pragma once

#include <functional>
#include <memory>

#include "core/memory.h"

namespace opweave::python {

void release_gil_while_blocking();

// Storage that calls `release`, under the lock, in whichever thread lets go of it last.
std::shared_ptr<Storage> foreign_storage(std::function<void()> release);

}  // namespace opweave::python
