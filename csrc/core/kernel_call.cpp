#include "core/kernel_call.h"

#include <algorithm>
#include <cmath>

#include "core/backend.h"
#include "core/copy.h"
#include "core/promotion.h"

namespace opweave {
namespace {

const Kernel* kernel_for(const OpDefinition& op, DType dtype) {
  op.checked(dtype);
  const Kernel* kernel = kernel_table(op);
  while (kernel->dtype != dtype) ++kernel;
  return kernel;
}

// None if no operand that promotes was given.
std::optional<DType> promoted_dtype(const FormulaCall& call) {
  Promotion promotion;
  bool has_operand = false;
  for (const Source& source : call.sources) {
    if (!source.operand || source.fixed) continue;
    promotion.add(*source.operand);
    has_operand = true;
  }
  return has_operand ? std::optional(promotion.dtype()) : std::nullopt;
}

// The same, for a formula that reads the dtypes which operands have before they are promoted.
const Kernel* kernel_for_own_dtypes(const OpDefinition& op, const FormulaCall& call, DType dtype) {
  const auto is_as_called = [&](const OwnDType& own) {
    const Operand* operand = call.source(own.input).operand;
    return own.dtype == (operand ? operand->own_dtype().value_or(dtype) : dtype);
  };
  for (const Kernel& kernel : std::span(kernel_table(op), op.kernel_count)) {
    const std::span own_dtypes(kernel.own_dtypes, kernel.own_dtype_count);
    if (kernel.dtype == dtype && std::ranges::all_of(own_dtypes, is_as_called)) return &kernel;
  }
  fail(Error::Kind::type, "it reads an operand's dtype, and has no kernel for this mix of dtypes; ",
       "cast the operands to ", dtype);
}

DType dtype_without_operands(const OpDefinition& op) {
  for (const Kind kind : {Kind::floating, Kind::integer}) {
    if (op.dtypes.contains(default_dtype(kind))) return default_dtype(kind);
  }
  return kernel_table(op)->dtype;
}

bool fits(const Operand& integers, DType dtype) {
  const std::optional<DType> own = integers.own_dtype();
  return own ? casts_safely(*own, dtype) : integers.number().fits(dtype);
}

void check_fixed(const Operand& operand, const Source::Fixed& fixed) {
  const std::optional<DType> own = operand.own_dtype();
  if (own ? !casts_safely(*own, fixed.dtype) : operand.number().kind() > kind_of(fixed.dtype)) {
    fail(Error::Kind::type, "argument '", fixed.name, "' must cast safely to ", fixed.dtype,
         ", which ", operand.dtype(), " does not");
  }
}

Value rounded_then_loaded(const Scalar& number, DType dtype, DType loaded) {
  const Value rounded = number.to(dtype);
  return dtype == loaded ? rounded : Scalar::load(dtype, &rounded).to(loaded);
}

}  // namespace

const Kernel* plain_kernel(const OpDefinition& op, DType dtype) {
  if (op.kernel_count == 0 || !op.dtypes.contains(dtype)) return nullptr;
  const Kernel* kernel = kernel_for(op, dtype);
  if (!kernel->map || kernel->refusal || kernel->choose || kernel->own_dtypes) return nullptr;
  if (kernel->takes_positions || kernel->outputs[0].stores != kernel->outputs[0].result)
    return nullptr;
  for (const DType loaded : std::span(kernel->loads, kernel->input_count)) {
    if (loaded != dtype) return nullptr;
  }
  return kernel;
}

KernelCall::KernelCall(const OpDefinition& op, const FormulaCall& call)
    : op_(op), inputs_(call.sources.size() + 1), attributes_(call.attributes.size() + 1) {
  const std::optional<DType> promoted = promoted_dtype(call);
  if (call.dtype) {
    if (promoted) op.checked(*promoted);
    kernel_ = kernel_for(op, *call.dtype);
    if (promoted) check_castable(*promoted, *call.dtype);
  } else if (!promoted) {
    kernel_ = kernel_for(op, dtype_without_operands(op));
  } else if (!op.is_exact ||
             !choose_exact_kernel(*call.source(0).operand, *call.source(1).operand, *promoted)) {
    kernel_ = kernel_for(op, *promoted);
    if (kernel_->own_dtypes) kernel_ = kernel_for_own_dtypes(op, call, *promoted);
  }
  for (const Attribute& attribute : call.attributes) {
    add_attribute(attribute.value, attribute.dtype.value_or(kernel_->scalar_dtype));
  }
  if (const int number = kernel_->choose ? kernel_->choose(attributes_.data()) : 0) {
    kernel_ = kernel_->cases + (number - 1);
  }
  for (const Source& source : call.sources) {
    const Tensor* tensor = source.tensor();
    if (tensor && !source.fixed && !call.dtype) {
      inputs_[input_count_++].tensor = tensor;
    } else {
      add_input(source, call.dtype.has_value());
    }
  }
}

void KernelCall::check_attributes() const {
  if (const Refusal* refusal = kernel_->refusal(attributes_.data())) {
    fail(kind_of(refusal->failure), refusal->message);
  }
}

// Returns false where the promoted dtype's kernel loses nothing.
bool KernelCall::choose_exact_kernel(const Operand& first, const Operand& second, DType promoted) {
  if (std::max(kind_of(first.dtype()), kind_of(second.dtype())) != Kind::integer) return false;
  if (kind_of(promoted) == Kind::integer && fits(first, promoted) && fits(second, promoted)) {
    return false;
  }
  const auto holder = [](const Operand& integers) {
    if (fits(integers, DType::int64)) return DType::int64;
    return fits(integers, DType::uint64) ? DType::uint64 : DType::float64;
  };
  const DType left = holder(first);
  const DType right = holder(second);
  if (left == DType::float64 && right == DType::float64) {
    fail(Error::Kind::overflow, "at most one integer can have more than 64 bits");
  }
  saturates_ = left == DType::float64 || right == DType::float64;
  if (saturates_ || left == right) {
    kernel_ = kernel_for(op_, saturates_ ? DType::float64 : left);
  } else {
    kernel_ = kernel_table(op_) + op_.dtypes.size() + (left == DType::uint64);
  }
  return true;
}

void KernelCall::add_input(const Source& source, bool narrows) {
  const int index = static_cast<int>(input_count_++);
  const DType loaded = kernel_->loads[index];
  std::optional<Source::Fixed> fixed = source.fixed;
  // A gradient declares its cotangents as float64, and some of its kernels load complex ones.
  if (fixed && kind_of(loaded) == Kind::complex && kind_of(fixed->dtype) != Kind::complex) {
    fixed->dtype = DType::complex128;
  }
  const DType dtype = fixed ? fixed->dtype : kernel_->dtype;
  Input& input = inputs_[index];
  input.tensor = source.tensor();
  if (source.operand == nullptr) {
    input.constant = {};
    return;
  }
  if (fixed) check_fixed(*source.operand, *fixed);

  const Scalar& number = source.operand->number();
  if (input.tensor) {
    // Back ends convert once, which would skip the rounding that a `dtype` argument asks for.
    if (narrows && loaded != dtype && !casts_safely(input.tensor->dtype(), dtype)) {
      replace_input(index, converted(*input.tensor, dtype));
    }
  } else if (saturates_ && !number.fits(DType::int64) && !number.fits(DType::uint64)) {
    input.constant = Scalar(number.is_negative() ? -HUGE_VAL : HUGE_VAL).to(loaded);
  } else if (kind_of(dtype) == Kind::integer && !source.fixed) {
    // Integers that the formula only uses as floats, as `/` does, need not fit the integer dtype.
    input.constant = number.to(loaded);
  } else {
    input.constant = rounded_then_loaded(number, dtype, loaded);
  }
}

}  // namespace opweave
