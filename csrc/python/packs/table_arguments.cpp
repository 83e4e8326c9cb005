#include "python/packs/table_arguments.h"

namespace opweave::python {

using abi::Type;

TableArguments::TableArguments(const abi::Op& op, const Arguments& arguments)
    : op_(op), arguments_(arguments) {
  values_.reserve(op.parameter_count);
  for (int i = 0; i < op.parameter_count; ++i) add(i);
  add_outs();
}

void TableArguments::add(int index) {
  const abi::Parameter& parameter = op_.parameters[index];
  const bool is_absent = arguments_[index] == Py_None && runner::is_optional(parameter);
  switch (is_absent ? Type::object : parameter.type) {
    case Type::operand:
    case Type::fixed:
    case Type::per_row:
    case Type::tensor:
    case Type::counts:
      return add_array(index);
    case Type::tensors:
      return add_list(index);
    case Type::literal:
      return add_word(index);
    case Type::axis_pairs:
      return add_as<AxisPairs>(index);
    case Type::float_:
      return add_as<double, Scalar>(index);
    case Type::int_:
      return add_as<int64_t, Scalar>(index);
    case Type::bool_:
      return add_as<bool, Scalar>(index);
    case Type::scalar:
      return add_as<Scalar>(index);
    case Type::seed:
      return add_seed(index);
    case Type::shape:
      return add_as<Shape>(index);
    case Type::dtype:
      return add_as<DType>(index);
    case Type::device:
      return add_as<Device>(index);
    case Type::axis:
      return add_as<Axis, Axes>(index);
    case Type::axes:
      return add_as<Axes>(index);
    case Type::object:
      values_.emplace_back(std::monostate());  // With no argument, all of it would be zeroed.
  }
}

template <class T, class Held>
void TableArguments::add_as(int index) {
  values_.emplace_back(std::in_place_type<Held>, *Argument<T>(arguments_, index));
}

void TableArguments::add_array(int index) {
  const py::handle object = arguments_[index];
  if (const Tensor* tensor = tensor_from(object, true)) {
    values_.emplace_back(std::in_place_type<Operand>, *tensor);
    return;
  }
  if (op_.parameters[index].type == Type::tensor) arguments_.refuse(index, kExpected<Tensor>);
  Scalar number;
  if (!read_number(object, number)) arguments_.refuse(index, kExpected<Operand>);
  has_numpy_ |= number.dtype().has_value();
  values_.emplace_back(std::in_place_type<Operand>, number);
}

[[gnu::noinline]] void TableArguments::add_list(int index) {
  add_as<Tensors>(index);
  for (py::handle item : py::handle(arguments_[index]))
    (as_tensor(item) ? has_tensor_ : has_numpy_) = true;
}

[[gnu::noinline]] void TableArguments::add_word(int index) {
  const abi::Parameter& parameter = op_.parameters[index];
  std::vector<std::string_view> choices;
  for (std::string_view rest = parameter.traits.choices; !rest.empty();) {
    choices.push_back(rest.substr(0, rest.find(' ')));
    rest.remove_prefix(choices.back().size() + 1);
  }
  add_as<std::string_view>(index);
  const int64_t place =
      check_choice(parameter.name, *values().get<std::string_view>(index), choices);
  if (op_.form == abi::Form::formula) values_.back() = Scalar(place);
}

[[gnu::noinline]] void TableArguments::add_seed(int index) {
  values_.emplace_back(Scalar(static_cast<int64_t>((*Argument<Seed>(arguments_, index)).value())));
}

void TableArguments::add_outs() {
  const int index = op_.parameter_count;
  if (arguments_[index] && arguments_[index] != Py_None && op_.output_count > 1) {
    check_outs(arguments_, index, op_.output_count);
  }
  for (int i = 0; i < op_.output_count; ++i) {
    PyObject* object = out_object(i);
    outs_.push_back(object ? tensor_from(object, false) : nullptr);
    if (object == nullptr || outs_[i]) continue;
    if (op_.output_count == 1) arguments_.refuse(index, kExpected<Tensor>);
    refuse_out(i, object);
  }
}

PyObject* TableArguments::out_object(int output) const {
  PyObject* out = arguments_[op_.parameter_count];
  if (out && out != Py_None && op_.output_count > 1) out = PyTuple_GET_ITEM(out, output);
  return out == Py_None ? nullptr : out;
}

const Tensor* TableArguments::tensor_from(py::handle object, bool may_copy) {
  if (const Tensor* tensor = as_tensor(object)) {
    has_tensor_ = true;
    return tensor;
  }
  if (!is_plain_numpy_array(object)) return nullptr;
  has_numpy_ = true;
  // Only a formula's results are sure to be no views of its arguments.
  const auto view = op_.form == abi::Form::formula ? borrow_numpy : from_numpy;
  return &imported_.emplace_front(view(object, may_copy));
}

PyObject* TableArguments::wrap_results(std::span<Tensor> results) const {
  const auto wrap_one = [&](int i) {
    if (PyObject* out = op_.returns_list ? nullptr : out_object(i)) return Py_NewRef(out);
    const bool is_numpy = has_numpy_ && !has_tensor_ && !results[i].device().is_cuda();
    py::object tensor = own(wrap(std::move(results[i])));
    return (is_numpy ? to_numpy(tensor) : tensor).release().ptr();
  };
  if (op_.output_count == 1 && !op_.returns_list) return wrap_one(0);
  py::tuple wrapped(results.size());
  for (int i = 0; i < std::ssize(results); ++i) PyTuple_SET_ITEM(wrapped.ptr(), i, wrap_one(i));
  return wrapped.release().ptr();
}

}  // namespace opweave::python
