// Promotes operands one at a time, so that a caller needs no list of them.
#pragma once

#include "core/arguments.h"

namespace opweave {

class Promotion {
 public:
  void add(const Operand& operand) {
    if (const std::optional<DType> own = operand.own_dtype()) {
      dtype_ = promote(dtype_, *own);
    } else {
      number_kind_ = std::max(number_kind_, operand.number().kind());
    }
  }

  DType dtype() const { return promote(dtype_, number_kind_); }

 private:
  DType dtype_ = DType::bool_;
  Kind number_kind_ = Kind::boolean;
};

}  // namespace opweave
