#include "python/packs/native_call.h"

#include <cstring>

#include "core/blocking.h"
#include "core/copy.h"

namespace opweave::python {
namespace {

// No exception may cross the ABI, so the first failure waits here.
class Host : public abi::Host {
 public:
  Host() : abi::Host{.allocate = allocate_result, .fail = record_failure} {}

  Tensor take_result() {
    if (failure_) std::rethrow_exception(failure_);
    if (!result_) opweave::fail(Error::Kind::runtime, "the native function allocated no result");
    return *std::move(result_);
  }

 private:
  template <class Work>
  bool attempt(const Work& work) {
    try {
      if (!failure_) work();
    } catch (const std::exception&) {
      failure_ = std::current_exception();
    }
    return !failure_;
  }

  static bool allocate_result(abi::Host* host, DType dtype, const int64_t* shape, int64_t ndim,
                              void** data) {
    Host& self = *static_cast<Host*>(host);
    return self.attempt([&] {
      if (self.result_) {
        opweave::fail(Error::Kind::runtime, "the native function allocated its result twice");
      }
      const Tensor& result = self.result_.emplace(Shape(shape, shape + ndim), dtype);
      *data = result.data();
      if (result.size() > 0) std::memset(*data, 0, result.size() * itemsize(dtype));
    });
  }

  static void record_failure(abi::Host* host, Failure failure, const char* message) {
    static_cast<Host*>(host)->attempt([&] { opweave::fail(kind_of(failure), message); });
  }

  std::optional<Tensor> result_;
  std::exception_ptr failure_;
};

Tensor dense_as(const Operand& operand, DType dtype) {
  if (operand.device().is_cuda()) {
    fail(Error::Kind::type, "a native op runs only on the CPU, but an argument is on ",
         operand.device());
  }
  const Tensor tensor = operand.to_tensor(dtype);
  if (tensor.dtype() == dtype && tensor.is_contiguous() && tensor.is_aligned()) return tensor;
  const Tensor copy(tensor.shape(), dtype);
  copy_into(copy, tensor);
  return copy;
}

void set_integers(abi::Argument& argument, const Shape& integers) {
  argument.integers = integers.begin();
  argument.integer_count = integers.size();
}

}  // namespace

Tensor call_native(const abi::Op& op, const OpDefinition& definition, const TableArguments& given) {
  const std::optional<DType> promoted = given.check_dtypes(definition);
  std::forward_list<Tensor> arrays;
  std::vector<abi::Argument> arguments(op.parameter_count);
  for (int i = 0; i < op.parameter_count; ++i) {
    const abi::Type type = op.parameters[i].type;
    abi::Argument& argument = arguments[i];
    argument.is_given = !given.get<std::monostate>(i);
    if (const Operand* operand = given.get<Operand>(i)) {
      const DType dtype = type == abi::Type::operand ? *promoted : operand->dtype();
      const Tensor& array = arrays.emplace_front(dense_as(*operand, dtype));
      argument.dtype = dtype;
      argument.data = array.data();
      set_integers(argument, array.shape());
    } else if (const Scalar* number = given.get<Scalar>(i)) {
      argument.real = number->as<double>();
      if (type != abi::Type::float_) argument.integer = number->as<int64_t>();
    } else if (const Shape* shape = given.get<Shape>(i)) {
      set_integers(argument, *shape);
    } else if (const Axes* axes = given.get<Axes>(i)) {
      argument.is_given = !axes->all();
      set_integers(argument, axes->listed());
      if (!axes->listed().empty()) argument.integer = axes->listed()[0];
    } else if (const DType* dtype = given.get<DType>(i)) {
      argument.dtype = *dtype;
    }
  }

  Host host;
  {
    const BlockingScope blocking;
    op.native(arguments.data(), &host);
  }
  return promoted ? host.take_result() : definition.checked(host.take_result());
}

}  // namespace opweave::python
