#include "core/formula.h"

#include <forward_list>

#include "core/copy.h"
#include "core/overlap.h"
#include "cpu/backend.h"
#include "cuda/backend.h"

namespace opweave {
namespace {

const Kernel& select_kernel(const OpDefinition& op, const FormulaCall& call) {
  const DType promoted = promoted_dtype(call.operands);
  if (call.operands.size() != 0) op.checked(promoted);
  if (call.dtype) check_castable(promoted, op.checked(*call.dtype));

  const Kernel* kernel = op.kernels[static_cast<int>(cpu::current_isa())];
  while (kernel->dtype != call.dtype.value_or(promoted)) ++kernel;
  return *kernel;
}

Shape broadcast_shape(const FormulaCall& call) {
  if (call.shape) return *call.shape;
  Shape shape;
  for (const Operand* operand : call.operands) {
    const Tensor* tensor = operand->tensor();
    if (tensor == nullptr || tensor->shape() == shape) continue;
    if (shape.empty()) {
      shape = tensor->shape();
    } else {
      shape = broadcast_shapes(shape, tensor->shape());
    }
  }
  return shape;
}

Device common_device(const FormulaCall& call) {
  std::optional<Device> device = call.device;
  const auto include = [&](const Tensor* tensor) {
    if (tensor && device && tensor->device() != *device)
      check_same_device(*device, tensor->device());
    if (tensor) device = tensor->device();
  };
  for (const Operand* operand : call.operands) include(operand->tensor());
  include(call.out);
  return device.value_or(Device::cpu());
}

Shape reduced_shape(const Shape& shape, AxisSet axes, bool keepdims) {
  Shape result;
  for (int axis = 0; axis < shape.size(); ++axis) {
    if (!axes[axis] || keepdims) result.push_back(axes[axis] ? 1 : shape[axis]);
  }
  return result;
}

// Where a `dtype` argument fixes the result's dtype, `out` must have exactly that one.
void check_out(const Tensor& out, const Shape& shape, DType dtype, bool exact_dtype) {
  if (out.shape() != shape) {
    fail(Error::Kind::value, "the result has shape ", shape, ", but out has ", out.shape());
  }
  if (exact_dtype ? out.dtype() != dtype : !casts_within_kind(dtype, out.dtype())) {
    fail(Error::Kind::type, "the result has dtype ", dtype, ", which cannot be stored in ",
         out.dtype());
  }
  check_writable(out);
}

Value constant_for(const Scalar& number, DType dtype, DType loaded) {
  // Integers that the formula only uses as floats, as `/` does, need not fit the integer dtype.
  if (dtype == loaded || kind_of(dtype) == Kind::integer) return number.to(loaded);
  const Value rounded = number.to(dtype);
  return Scalar::load(dtype, &rounded).to(loaded);
}

// A call's operands and attributes in the form that its kernel reads.
class KernelArguments {
 public:
  KernelArguments(const OpDefinition& op, const Kernel& kernel, const FormulaCall& call)
      : op_(op), kernel_(kernel) {
    for (const Operand* operand : call.operands) add(*operand);
    for (const Attribute& attribute : call.attributes) {
      attributes_[attribute_count_++] = attribute.value.to(attribute.dtype.value_or(kernel.dtype));
    }
  }

  template <class Predicate>
  const Tensor* find_tensor(const Predicate& matches) const {
    for (size_t i = 0; i < input_count_; ++i) {
      if (inputs_[i].tensor && matches(*inputs_[i].tensor)) return inputs_[i].tensor;
    }
    return nullptr;
  }

  Job job(const Shape& shape, const Tensor& out) const {
    return {&op_, kernel_, {inputs_, input_count_}, {attributes_, attribute_count_}, shape, out};
  }

 private:
  void add(const Operand& operand) {
    const DType loaded = kernel_.loads[input_count_];
    Input& input = inputs_[input_count_++];
    input.tensor = operand.tensor();
    if (input.tensor == nullptr) {
      input.constant = constant_for(operand.number(), kernel_.dtype, loaded);
    } else if (loaded != kernel_.dtype && !casts_safely(input.tensor->dtype(), kernel_.dtype)) {
      // Back ends convert once, which would skip the rounding that a `dtype` argument asks for.
      input.tensor = &narrowed_.emplace_front(converted(*input.tensor, kernel_.dtype));
    }
  }

  const OpDefinition& op_;
  const Kernel& kernel_;
  Input inputs_[kMaxOperands];
  Value attributes_[kMaxAttributes];
  size_t input_count_ = 0;
  size_t attribute_count_ = 0;
  std::forward_list<Tensor> narrowed_;
};

// Whether storing straight into `out` would skip a rounding to the result's dtype.
bool skips_rounding(const Kernel& kernel, DType result, const Tensor& out) {
  return result != kernel.stores && result != out.dtype();
}

Tensor run_map(const OpDefinition& op, const Kernel& kernel, const FormulaCall& call,
               const Shape& shape, DType dtype) {
  const KernelArguments arguments(op, kernel, call);
  const Device device = common_device(call);
  const auto run = [&](Tensor out) {
    if (out.size() != 0) (device.is_cuda() ? cuda::map : cpu::map)(arguments.job(shape, out));
    return out;
  };
  if (const Tensor* out = call.out) {
    check_out(*out, shape, dtype, call.dtype.has_value());
    const auto is_clobbered = [&](const Tensor& input) { return clobbers(*out, input); };
    if (!skips_rounding(kernel, dtype, *out) && !arguments.find_tensor(is_clobbered)) {
      return run(*out);
    }
  }
  const Tensor* model = arguments.find_tensor(
      [&](const Tensor& x) { return x.shape() == shape && !is_broadcast(x); });
  return deliver(run(model ? Tensor::laid_out_like(*model, dtype) : Tensor(shape, dtype, device)),
                 call.out);
}

Tensor run_reduce(const OpDefinition& op, const Kernel& kernel, const FormulaCall& call,
                  const Shape& shape, DType dtype) {
  checked_size(shape, 1);
  const AxisSet axes = call.axes.among(shape.size());
  const Shape result_shape = reduced_shape(shape, axes, call.keepdims);
  const KernelArguments arguments(op, kernel, call);
  const Device device = common_device(call);
  const auto run = [&](Tensor out) {
    if (out.size() != 0)
      (device.is_cuda() ? cuda::reduce : cpu::reduce)(arguments.job(shape, out), axes);
    return out;
  };
  if (const Tensor* out = call.out) {
    check_out(*out, result_shape, dtype, call.dtype.has_value());
    const auto overlaps = [&](const Tensor& input) { return may_overlap(*out, input); };
    // Any other `out` would change the plan, and with it the order of additions.
    const bool is_like_new = out->dtype() == dtype && out->is_contiguous();
    if (is_like_new && !arguments.find_tensor(overlaps)) return run(*out);
  }
  return deliver(run(Tensor(result_shape, dtype, device)), call.out);
}

}  // namespace

Tensor run_formula(const OpDefinition& op, const FormulaCall& call) {
  const Kernel& kernel = select_kernel(op, call);
  if (call.dtype) check_castable(kernel.result, *call.dtype);
  const auto run = kernel.map ? run_map : run_reduce;
  return run(op, kernel, call, broadcast_shape(call), call.dtype.value_or(kernel.result));
}

Tensor beside(Tensor step, std::initializer_list<Operand> operands) {
  std::optional<Device> device;
  for (const Operand& operand : operands) {
    if (operand.tensor() == nullptr) continue;
    if (device && operand.device() != device) return step;  // The next step refuses the mix.
    device = operand.device();
  }
  return device ? to_device(step, *device) : step;
}

Tensor deliver(Tensor result, const Tensor* out) {
  if (out == nullptr) return result;
  check_out(*out, result.shape(), result.dtype(), false);
  copy_into(*out, result);
  return *out;
}

}  // namespace opweave
