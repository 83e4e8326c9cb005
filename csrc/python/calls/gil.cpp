#include "python/calls/gil.h"

#include <pybind11/pybind11.h>

#include "core/blocking.h"

namespace opweave::python {
namespace {

bool holds_gil() {
  const PyThreadState* running = pybind11::detail::get_thread_state_unchecked();
  return running != nullptr && running == PyGILState_GetThisThreadState();
}

// Releasing one import can release the one that it was made from, and so on without limit. Those
// wait their turn here, so that the stack does not grow with the chain.
void release_in_turn(std::function<void()> release) {
  thread_local std::vector<std::function<void()>>* waiting = nullptr;
  if (waiting) return waiting->push_back(std::move(release));

  std::vector<std::function<void()>> queue;
  waiting = &queue;
  release();
  while (!queue.empty()) {
    release = std::move(queue.back());
    queue.pop_back();
    release();
  }
  waiting = nullptr;
}

struct ForeignStorage : Storage {
  explicit ForeignStorage(std::function<void()> release) : release(std::move(release)) {}

  ~ForeignStorage() override {
    // Another thread cannot have the lock once the interpreter is shutting down.
    if (!holds_gil() && !Py_IsInitialized()) return;
    PyGILState_STATE state;
    acquire_or_sleep([&] { state = PyGILState_Ensure(); });
    {
      const pybind11::error_scope keep_pending_error;
      release_in_turn(std::move(release));
    }
    PyGILState_Release(state);
  }

  std::function<void()> release;
};

}  // namespace

void release_gil_while_blocking() {
  BlockingScope::install({
      .enter = []() -> void* { return holds_gil() ? PyEval_SaveThread() : nullptr; },
      .leave =
          [](void* state) {
            acquire_or_sleep([&] { PyEval_RestoreThread(static_cast<PyThreadState*>(state)); });
          },
  });
}

std::shared_ptr<Storage> foreign_storage(std::function<void()> release) {
  return std::make_shared<ForeignStorage>(std::move(release));
}

}  // namespace opweave::python
