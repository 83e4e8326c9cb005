// The interpreter lock: giving it up during long work, and taking it to release foreign memory.
#pragma once

#include <unistd.h>

#include <functional>
#include <memory>

#include "core/memory.h"

namespace opweave::python {

void release_gil_while_blocking();

// At exit, Python ends a thread that asks for the lock by unwinding it, which through a destructor
// would abort the process. Such a thread sleeps here until the process is gone.
template <class Acquire>
void acquire_or_sleep(const Acquire& acquire) {
  struct Sleeper {
    bool unwinding = true;
    ~Sleeper() {
      while (unwinding) pause();
    }
  } sleeper;
  acquire();
  sleeper.unwinding = false;
}

// Storage that calls `release`, under the lock, in whichever thread lets go of it last.
std::shared_ptr<Storage> foreign_storage(std::function<void()> release);

}  // namespace opweave::python
