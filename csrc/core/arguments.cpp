#include "core/arguments.h"

#include <cstring>

#include "core/promotion.h"

namespace opweave {

Tensor Operand::to_tensor(std::optional<DType> dtype_for_number) const {
  if (tensor_) return *tensor_;
  Tensor result({}, dtype_for_number.value_or(dtype()));
  const Value value = number_.to(result.dtype());
  std::memcpy(result.data(), &value, itemsize(result.dtype()));
  return result;
}

DType promoted_dtype(std::span<const Operand* const> operands) {
  Promotion promotion;
  for (const Operand* operand : operands) promotion.add(*operand);
  return promotion.dtype();
}

DType result_type(std::initializer_list<Operand> operands) {
  Promotion promotion;
  for (const Operand& operand : operands) promotion.add(operand);
  return promotion.dtype();
}

}  // namespace opweave
