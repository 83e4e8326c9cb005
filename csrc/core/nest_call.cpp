#include "core/nest_call.h"

#include <cstring>

#include "core/copy.h"
#include "core/nest_rule.h"
#include "core/nest_run.h"
#include "core/overlap.h"

namespace opweave {
namespace {

constexpr int64_t kMaxLength = int64_t{1} << 48;  // The generator counts on it.

// The elements of a batch that share a gradient are put in groups, so that threads can share them
// and the sum is in blocks. Only shapes decide how, or the bits would depend on the threads.
constexpr int64_t kFewGroups = 16;
constexpr int64_t kElementsPerGroup = 32;
constexpr int64_t kBytesPerCopiedByte = 8;
constexpr int64_t kFreeBytes = 64 << 10;

struct Integers {
  using Number = int64_t;
  using Shape = opweave::Shape;

  static Shape broadcast(const Shape& first, const Shape& second) {
    return broadcast_shapes(first, second);
  }
  static const Shape& text(const Shape& shape) { return shape; }

  static int64_t apply(NestLength::Kind kind, int64_t x, int64_t y) {
    using enum NestLength::Kind;
    if (kind == minimum || kind == maximum) return (kind == minimum) == (x < y) ? x : y;
    if (kind == remainder) return nests::modulo(x, y);
    if (kind == floor_divide) return nests::quotient(x, y);
    int64_t result;
    if (kind == add        ? __builtin_add_overflow(x, y, &result)
        : kind == subtract ? __builtin_sub_overflow(x, y, &result)
                           : __builtin_mul_overflow(x, y, &result)) {
      fail(Error::Kind::overflow, "a length needs more than 64 bits");
    }
    return result;
  }
};

using Rule = NestRule<Integers>;

Tensor filled(const Shape& shape, const Value& value, DType dtype, Device device) {
  const Tensor one({}, dtype);
  std::memcpy(one.data(), &value, itemsize(dtype));
  return to_device(one, device).view(shape, Strides::filled(shape.size(), 0));
}

class NestCall {
 public:
  NestCall(const FormulaCall& call, const KernelCall& arguments, Device device)
      : call_(call),
        arguments_(arguments),
        kernel_(arguments.kernel()),
        nest_(*kernel_.nest),
        rule_(find_lengths()),
        job_{arguments.op(), kernel_, device} {
    job_.batch = rule_.batch();
    job_.groups = job_.elements = checked_size(job_.batch, 1);
    job_.attributes.assign(arguments.attributes().begin(), arguments.attributes().end());
    job_.own_attributes = job_.attributes.size();
    for (int i = 0; i < nest_.lengths.count; ++i) {
      const int64_t length = job_.lengths.emplace_back(rule_.length(i));
      if (nest_.lengths[i].kind != NestLength::Kind::named) continue;
      if (length > kMaxLength) fail(Error::Kind::value, "a length can be at most 2**48");
      add_attribute(length, DType::int64);
    }
  }

  void run(Outputs& results) {
    const bool is_gradient = nest_.outputs[0].operand >= 0;
    if (is_gradient) plan_gradients();
    const Admission admission = nest_.admit(job_.attributes.data());
    if (admission == Admission::too_large) {
      fail(Error::Kind::overflow,
           "an integer argument is so large that positions could pass 2**60");
    }
    job_.may_fail = admission == Admission::may_fail;
    for (int i = 0; i < nest_.outputs.count; ++i) {
      results.add([&] { return is_gradient ? new_gradient(i) : new_output(i); });
    }
    const auto is_empty = [](const Tensor& result) { return result.size() == 0; };
    const bool has_effect = job_.may_fail || !std::ranges::all_of(results.all(), is_empty);
    if (job_.elements > 0 && has_effect) compute(results);
    for (int i = 0; !is_gradient && i < nest_.outputs.count; ++i) deliver(results[i], i);
  }

 private:
  Rule find_lengths() const {
    static const Shape kNoAxes;
    std::vector<const Shape*> shapes;
    for (int i = 0; i < call_.source_count(); ++i) {
      const Tensor* tensor = arguments_.inputs()[i].tensor;
      const bool is_number = call_.source(i).operand && !nest_.inputs[i].is_cotangent;
      shapes.push_back(tensor ? &tensor->shape() : is_number ? &kNoAxes : nullptr);
    }
    shapes.resize(nest_.inputs.count);
    static constexpr Integers kIntegers;
    return Rule(nest_, kIntegers, shapes, [&](int number) {
      return Scalar::load(DType::int64, &arguments_.attributes()[number]).as<int64_t>();
    });
  }

  void add_attribute(const Scalar& value, DType dtype) {
    job_.attributes.push_back(value.to(dtype));
  }

  // Null if the gradient is not wanted.
  const Tensor* operand_of(int output) const {
    const bool is_wanted = call_.sink && call_.sink->wants(output);
    return is_wanted ? arguments_.inputs()[nest_.outputs[output].operand].tensor : nullptr;
  }

  bool is_shared(int output) const {
    const Tensor* operand = operand_of(output);
    int64_t elements = 1;
    for (int axis = 0; operand && axis < operand->ndim() - nest_.outputs[output].rank();) {
      elements *= operand->shape()[axis++];
    }
    return operand && elements != job_.elements;
  }

  void plan_gradients() {
    double shared_bytes = 0, all_bytes = 0;
    for (int i = 0; i < nest_.outputs.count; ++i) {
      add_attribute(operand_of(i) != nullptr, DType::bool_);
      add_attribute(is_shared(i), DType::bool_);
      job_.shares_gradient |= is_shared(i);
      if (is_shared(i))
        shared_bytes += 1.0 * operand_of(i)->size() * itemsize(kernel_.outputs[i].stores);
    }
    if (!job_.shares_gradient) return;
    for (int i = 0; i < call_.source_count(); ++i) {
      const Tensor* tensor = arguments_.inputs()[i].tensor;
      all_bytes += tensor ? 1.0 * tensor->size() * itemsize(kernel_.loads[i]) : 0;
    }
    const double affordable = (kFreeBytes + all_bytes / kBytesPerCopiedByte) / (shared_bytes + 1);
    const int64_t useful = std::max(kFewGroups, job_.elements / kElementsPerGroup);
    job_.groups =
        std::max<int64_t>(std::min<double>(std::min(job_.elements, useful), affordable), 1);
  }

  // A gradient's `out` is only an offer, of memory that is new and contiguous.
  Tensor out_or_new(int output, const Shape& shape, DType dtype) const {
    const Tensor* out = call_.outs[output];
    const bool fits = out && out->shape() == shape && out->dtype() == dtype;
    return fits ? *out : Tensor(shape, dtype, job_.device);
  }

  Tensor new_gradient(int output) const {
    const DType dtype = kernel_.outputs[output].stores;
    const Tensor* operand = operand_of(output);
    if (!operand) return Tensor({0}, dtype, job_.device);
    if (!is_shared(output)) {
      // A real operand's gradient in a complex call is complex, until its real part is taken.
      const bool is_float =
          kind_of(operand->dtype()) == Kind::floating && kind_of(dtype) != Kind::complex;
      return out_or_new(output, operand->shape(), is_float ? operand->dtype() : dtype);
    }
    Shape shape;
    if (job_.groups > 1) {  // A copy for each group, along an axis before those of the batch.
      const int missing = job_.batch.size() + nest_.outputs[output].rank() - operand->ndim();
      shape = Shape::filled(1 + missing, 1);
      shape[0] = job_.groups;
    }
    for (const int64_t length : operand->shape()) shape.push_back(length);
    const Tensor sums = out_or_new(output, shape, dtype);
    copy_into(sums, filled({}, Value{}, dtype, job_.device));
    return sums;
  }

  DType result_dtype(int output) const {
    return call_.dtype.value_or(kernel_.outputs[output].result);
  }

  // The caller's `out` if the kernel can write there, which it must not if it may then fail.
  Tensor new_output(int output) const {
    const Shape shape = rule_.shape_of(nest_.outputs[output]);
    const DType dtype = result_dtype(output);
    if (const Tensor* out = call_.outs[output]) {
      check_out(*out, shape, dtype, call_.dtype.has_value());
      check_distinct({call_.outs, static_cast<size_t>(output + 1)});
      const bool disturbs = std::ranges::any_of(arguments_.inputs(), [&](const Input& input) {
        return input.tensor && may_overlap(*out, *input.tensor);
      });
      const bool is_like_new = out->dtype() == dtype && out->is_contiguous() && out->is_aligned();
      if (is_like_new && !disturbs && (!job_.may_fail || call_.may_spoil_outs)) return *out;
    }
    return Tensor(shape, dtype, job_.device);
  }

  void deliver(Tensor& result, int output) const {
    const Tensor* out = call_.outs[output];
    if (out && out->data() != result.data()) copy_into(*out, result);
    if (out) result = *out;
  }

  void compute(Outputs& results) const {
    NestTensors tensors;
    tensors.reserve(nest_.outputs.count + nest_.inputs.count);
    for (int i = 0; i < nest_.outputs.count; ++i) {
      const bool is_wanted = nest_.outputs[i].operand < 0 || operand_of(i);
      tensors.push_back(is_wanted ? std::optional(results[i]) : std::nullopt);
    }
    for (int i = 0; i < call_.source_count(); ++i) {
      const auto& [tensor, constant] = arguments_.inputs()[i];
      tensors.push_back(tensor ? *tensor
                               : filled(rule_.shape_of(nest_.inputs[i]), constant, kernel_.loads[i],
                                        job_.device));
    }
    if (kernel_.takes_positions) {
      tensors.push_back(stored_positions(positions_in(job_.batch, job_.device)));
    }
    if (const nests::Fault fault = run_nest_on(job_, std::move(tensors)); fault.number)
      raise(fault);
  }

  [[noreturn]] void raise(const nests::Fault& fault) const {
    const Refusal& refusal = nest_.faults[fault.number - 1];
    if (refusal.failure != Failure::index) fail(kind_of(refusal.failure), refusal.message);
    fail(Error::Kind::index, "position ", fault.position, " is outside '", refusal.message,
         "', on an axis of length ", fault.length);
  }

  const FormulaCall& call_;
  const KernelCall& arguments_;
  const Kernel& kernel_;
  const Nest& nest_;
  const Rule rule_;
  NestJob job_;
};

}  // namespace

void run_nest_call(const FormulaCall& call, const KernelCall& arguments, Device device,
                   Outputs& results) {
  NestCall(call, arguments, device).run(results);
}

}  // namespace opweave
