// A call's arguments as text, which XLA keeps in a compiled program. It holds no address, so the
// program can be cached on disk.
#pragma once

#include "runner/values.h"

namespace opweave::xla {

// Each tensor stands for XLA's next buffer, and so does each number that `is_traced` marks.
std::string written(runner::Values given, const std::vector<bool>& is_traced);

class Arguments {
 public:
  Arguments(const abi::Op& op, std::string_view text, std::span<const Tensor> buffers,
            Device device);

  runner::Values values() const { return values_; }

 private:
  std::vector<runner::Given> values_;
};

// Reads words that spaces separate, and throws if they are not what is asked for.
class Words {
 public:
  explicit Words(std::string_view text) : rest_(text) {}

  bool empty() const { return rest_.empty(); }
  std::string_view word();
  int64_t integer();

 private:
  std::string_view rest_;
};

}  // namespace opweave::xla
