// An operand after the first, in an op with `promote: first`.
#pragma once

#include "core/arguments.h"

namespace opweave {

// Holds the operand as the nearest value of the first one's dtype. If one of `operands` is of a
// higher kind than the first, that dtype cannot stand for it, and all promote as usual.
class Limit {
 public:
  Limit(const std::optional<Operand>& given, std::initializer_list<Operand> operands);
  Limit(const Limit&) = delete;

  const std::optional<Operand>& operator*() const { return operand_; }

 private:
  std::optional<Tensor> converted_;
  std::optional<Operand> operand_;
};

}  // namespace opweave
