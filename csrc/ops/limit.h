// An operand after the first, in an op with `promote: first`.
#pragma once

#include "core/arguments.h"

namespace opweave {

// The dtype of the first of `operands`. None if it has none, or if another is of a higher kind, for
// which that dtype cannot stand: then all promote as usual.
std::optional<DType> limit_dtype(std::span<const Operand> operands);

// Holds the operand as the nearest value of the operands' `limit_dtype`, if they have one.
class Limit {
 public:
  Limit(const std::optional<Operand>& given, std::optional<DType> dtype);
  Limit(const std::optional<Operand>& given, std::initializer_list<Operand> operands);
  Limit(const Limit&) = delete;

  const std::optional<Operand>& operator*() const { return operand_; }

 private:
  std::optional<Tensor> converted_;
  std::optional<Operand> operand_;
};

}  // namespace opweave
