#include "runner/callee.h"

namespace opweave::runner {
namespace {

using abi::Type;

std::optional<DType> attribute_dtype(Type type) {
  if (type == Type::scalar) return std::nullopt;
  return type == Type::float_ ? DType::float64 : type == Type::bool_ ? DType::bool_ : DType::int64;
}

}  // namespace

Callee::Callee(const abi::Op& op, const CudaLayout& cuda_layout, const std::string& sources)
    : op_(op),
      cuda_source_(op.cuda_source ? sources + op.cuda_source : ""),
      definition_{op.name,     op.dtypes,   {}, op.kernel_count, cuda_source_.c_str(),
                  op.is_exact, &cuda_layout} {
  // An instruction set that the pack does not know of runs the kernels of its best one.
  for (int isa = 0; op.isa_count > 0 && isa < std::ssize(definition_.kernels); ++isa)
    definition_.kernels[isa] = op.kernels[std::min(isa, op.isa_count - 1)];
  for (int i = 0; i < op.parameter_count; ++i) {
    const abi::Parameter& parameter = op.parameters[i];
    const std::string_view name = parameter.name;
    if (name == "keepdims") keepdims_ = i;
    if (name == "include_initial" && op.takes_initial) include_initial_ = i;
    if (is_optional(parameter) && (is_input(parameter.type) || is_number(parameter.type))) {
      flagged_.push_back(i);
    }
  }
}

std::optional<DType> Callee::check_dtypes(Values given) const {
  std::vector<const Operand*> operands;
  std::optional<DType> promoted, asked;
  for (int i = 0; i < op_.parameter_count; ++i) {
    const Operand* operand = given.get<Operand>(i);  // Null for an optional one that is absent.
    if (operand && op_.parameters[i].type == Type::operand) operands.push_back(operand);
    if (const DType* dtype = given.get<DType>(i)) asked = *dtype;
    if (const Tensors* list = given.get<Tensors>(i)) {
      for (const Tensor& item : *list) definition_.checked(item.dtype());
    }
  }
  if (!operands.empty()) promoted = definition_.checked(promoted_dtype(operands));
  // A composition with no operands checks the dtype that it passes on.
  if (promoted || op_.form == abi::Form::native) definition_.checked(asked);
  return promoted;
}

BoundFormula::BoundFormula(const Callee& callee, Values given, const Tensor* const* outs,
                           GradientSink* sink)
    : call_{.axes = axes_, .outs = outs, .sink = sink} {
  const abi::Op& op = callee.op();
  sources_.reserve(op.parameter_count);
  for (int i = 0; i < op.parameter_count; ++i) {
    const abi::Parameter& parameter = op.parameters[i];
    if (is_input(parameter.type)) {
      Source& source = sources_.emplace_back(std::optional<Operand>());
      source.operand = given.get<Operand>(i);
      if (parameter.has_dtype) source.fixed = Source::Fixed{parameter.dtype, parameter.name};
    } else if (is_attribute(parameter.type)) {
      const Scalar number = given.get<Scalar>(i) ? *given.get<Scalar>(i) : Scalar(0);
      if (i == callee.include_initial_) call_.include_initial = number.as<bool>();
      if (i == callee.keepdims_) {
        call_.keepdims = number.as<bool>();
      } else {
        attributes_.push_back({number, attribute_dtype(parameter.type)});
      }
    } else if (const Axes* listed = given.get<Axes>(i)) {
      axes_ = *listed;
    } else if (const Shape* shape = given.get<Shape>(i)) {
      call_.shape = shape;
    } else if (const DType* dtype = given.get<DType>(i)) {
      call_.dtype = *dtype;
    } else if (const Device* device = given.get<Device>(i)) {
      call_.device = *device;
    }
  }
  for (int i : callee.flagged_) {
    attributes_.push_back({!given.get<std::monostate>(i), DType::bool_});
  }
  if (op.has_limits) convert_limits();
  call_.sources = std::span<const Source>(sources_);
  call_.attributes = std::span<const Attribute>(attributes_);
}

// Points each source that promotes, after the first, at its Limit.
void BoundFormula::convert_limits() {
  std::vector<Operand> operands;
  for (const Source& source : sources_) {
    if (!source.fixed) operands.push_back(source.operand ? *source.operand : Operand(false));
  }
  if (operands.empty()) return;
  const std::optional<DType> dtype = limit_dtype(operands);
  bool is_first = true;
  for (Source& source : sources_) {
    if (source.fixed || std::exchange(is_first, false) || !source.operand) continue;
    source.operand = &**limits_.emplace_front(*source.operand, dtype);
  }
}

}  // namespace opweave::runner
