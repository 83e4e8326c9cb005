#include "core/arguments.h"

#include <cstring>

#include "core/small_array.h"

namespace opweave {

Tensor Operand::to_tensor(std::optional<DType> dtype_for_number) const {
  if (tensor_) return *tensor_;
  Tensor result({}, dtype_for_number.value_or(dtype()));
  const Value value = number_.to(result.dtype());
  std::memcpy(result.data(), &value, itemsize(result.dtype()));
  return result;
}

DType promoted_dtype(std::span<const Operand* const> operands) {
  DType dtype = DType::bool_;
  Kind number_kind = Kind::boolean;
  for (const Operand* operand : operands) {
    if (const std::optional<DType> own = operand->own_dtype()) {
      dtype = promote(dtype, *own);
    } else {
      number_kind = std::max(number_kind, operand->number().kind());
    }
  }
  return promote(dtype, number_kind);
}

DType result_type(std::initializer_list<Operand> operands) {
  SmallVector<const Operand*, kFewInputs> pointers;
  for (const Operand& operand : operands) pointers.push_back(&operand);
  return promoted_dtype({pointers.begin(), pointers.end()});
}

}  // namespace opweave
