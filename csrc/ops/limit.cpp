#include "ops/limit.h"

#include "core/copy.h"
#include "ops/called.h"

namespace opweave {
namespace {

Scalar largest(DType integers) { return ~uint64_t{0} >> (64 - info(integers).digits); }

Scalar smallest(DType integers) {
  return info(integers).is_signed ? ~largest(integers).as<int64_t>() : 0;
}

Scalar saturated(const Scalar& number, DType dtype) {
  if (kind_of(dtype) == Kind::integer && !number.fits(dtype)) {
    return number.is_negative() ? smallest(dtype) : largest(dtype);
  }
  const Value value = number.to(dtype);
  return Scalar::load(dtype, &value);
}

Tensor saturated(const Tensor& tensor, DType dtype) {
  if (kind_of(dtype) != Kind::integer) return converted(tensor, dtype);
  const DType own = tensor.dtype();
  const Tensor raised = maximum(tensor, saturated(smallest(dtype), own));
  return converted(minimum(raised, saturated(largest(dtype), own)), dtype);
}

}  // namespace

std::optional<DType> limit_dtype(std::span<const Operand> operands) {
  const std::optional<DType> dtype = operands.front().own_dtype();
  for (const Operand& operand : operands) {
    if (dtype && kind_of(operand.dtype()) > kind_of(*dtype)) return std::nullopt;
  }
  return dtype;
}

// Flat, since an optional that passes through memory makes a small call slower.
[[gnu::flatten]] Limit::Limit(const std::optional<Operand>& given,
                              std::initializer_list<Operand> operands)
    : Limit(given, limit_dtype({operands.begin(), operands.size()})) {}

Limit::Limit(const std::optional<Operand>& given, std::optional<DType> dtype) : operand_(given) {
  if (!given || !dtype) return;
  if (const Tensor* tensor = given->tensor(); tensor == nullptr) {
    operand_ = saturated(given->number(), *dtype);
  } else if (promote(tensor->dtype(), *dtype) != *dtype) {
    operand_ = converted_.emplace(saturated(*tensor, *dtype));
  }
}

}  // namespace opweave
