#include "runner/native_call.h"

#include <algorithm>
#include <cstring>
#include <forward_list>

#include "core/blocking.h"
#include "core/copy.h"

namespace opweave::runner {
namespace {

// No exception may cross the ABI, so the first failure waits here.
class Host : public abi::Host {
 public:
  Host(const abi::Op& op, std::span<const Tensor> places)
      : abi::Host{.allocate = allocate_result, .fail = record_failure},
        places_(places),
        results_(op.returns_list ? 0 : op.output_count) {}

  Tensors take_results() {
    if (failure_) std::rethrow_exception(failure_);
    Tensors taken;
    for (std::optional<Tensor>& result : results_) {
      if (!result) {
        opweave::fail(Error::Kind::runtime, "the native function allocated no result",
                      results_.size() > 1 ? " for output " + std::to_string(taken.size()) : "");
      }
      taken.push_back(*std::move(result));
    }
    return taken;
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

  Tensor new_result(const Shape& shape, DType dtype) const {
    const Tensor* place = output < std::ssize(places_) ? &places_[output] : nullptr;
    const bool fits = place && place->shape() == shape && place->dtype() == dtype;
    return fits && !place->device().is_cuda() ? *place : Tensor(shape, dtype);
  }

  static bool allocate_result(abi::Host* host, DType dtype, const int64_t* shape, int64_t ndim,
                              void** data) {
    Host& self = *static_cast<Host*>(host);
    return self.attempt([&] {
      if (self.output == std::ssize(self.results_)) self.results_.emplace_back();  // A list grows.
      std::optional<Tensor>& slot = self.results_.at(self.output);
      if (slot) {
        opweave::fail(Error::Kind::runtime, "the native function allocated its result twice");
      }
      const Tensor& result = slot.emplace(self.new_result(Shape(shape, shape + ndim), dtype));
      *data = result.data();
      if (result.size() > 0) std::memset(*data, 0, result.size() * itemsize(dtype));
    });
  }

  static void record_failure(abi::Host* host, Failure failure, const char* message) {
    static_cast<Host*>(host)->attempt([&] { opweave::fail(kind_of(failure), message); });
  }

  const std::span<const Tensor> places_;
  std::vector<std::optional<Tensor>> results_;
  std::exception_ptr failure_;
};

void check_on_cpu(Device device, const char* subject) {
  if (device.is_cuda()) {
    fail(Error::Kind::type, "a native op runs only on the CPU, but ", subject, device);
  }
}

// A Python int that is too large for int64 may still fit uint64.
DType own_dtype(const Operand& operand) {
  const bool is_int = !operand.own_dtype() && operand.number().kind() == Kind::integer;
  const bool is_large =
      is_int && !operand.number().is_negative() && !operand.number().fits(DType::int64);
  return is_large ? DType::uint64 : operand.dtype();
}

DType counts_dtype(const abi::Parameter& parameter, const Operand& counts) {
  if (kind_of(counts.dtype()) != Kind::integer) {
    fail(Error::Kind::type, parameter.name, " must be integers, not ", counts.dtype());
  }
  return DType::int64;
}

Tensor dense_as(const Operand& operand, DType dtype) {
  check_on_cpu(operand.device(), "an argument is on ");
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

// The arguments in the ABI's form, with all that they point to.
class NativeArguments {
 public:
  NativeArguments(const abi::Op& op, Values given, std::optional<DType> promoted)
      : arguments_(op.parameter_count) {
    for (int i = 0; i < op.parameter_count; ++i) {
      const abi::Type type = op.parameters[i].type;
      abi::Argument& argument = arguments_[i];
      argument.is_given = !given.get<std::monostate>(i);
      if (const Operand* operand = given.get<Operand>(i)) {
        const bool promotes = type == abi::Type::operand && !op.keeps_dtypes;
        const bool counts = type == abi::Type::counts;
        set_array(argument, *operand,
                  promotes ? *promoted
                  : counts ? counts_dtype(op.parameters[i], *operand)
                           : own_dtype(*operand));
      } else if (const Scalar* number = given.get<Scalar>(i)) {
        set_number(argument, *number, type);
      } else if (const Shape* shape = given.get<Shape>(i)) {
        set_integers(argument, *shape);
      } else if (const Axes* axes = given.get<Axes>(i)) {
        argument.is_given = !axes->all();
        set_integers(argument, axes->listed());
        if (!axes->listed().empty()) argument.integer = axes->listed()[0];
      } else if (const DType* dtype = given.get<DType>(i)) {
        argument.dtype = *dtype;
      } else if (const Device* device = given.get<Device>(i)) {
        check_on_cpu(*device, "the device is ");
        argument.data = "cpu";
      } else if (const std::string_view* word = given.get<std::string_view>(i)) {
        argument.data = words_.emplace_front(*word).c_str();
      } else if (const Tensors* list = given.get<Tensors>(i)) {
        abi::Argument* item = add_items(argument, list->size());
        for (const Tensor& tensor : *list) set_array(*item++, tensor, tensor.dtype());
      } else if (const AxisPairs* pairs = given.get<AxisPairs>(i)) {
        set_pairs(argument, *pairs);
      }
    }
  }

  const abi::Argument* data() const { return arguments_.data(); }

 private:
  void set_array(abi::Argument& argument, const Operand& operand, DType dtype) {
    const Tensor& array = arrays_.emplace_front(dense_as(operand, dtype));
    argument.dtype = dtype;
    argument.data = array.data();
    set_integers(argument, array.shape());
  }

  void set_number(abi::Argument& argument, const Scalar& number, abi::Type type) {
    if (type == abi::Type::scalar) return set_array(argument, number, own_dtype(number));
    argument.real = number.as<double>();
    if (type != abi::Type::float_) argument.integer = number.as<int64_t>();
  }

  void set_pairs(abi::Argument& argument, const AxisPairs& pairs) {
    if (const int64_t* count = std::get_if<int64_t>(&pairs)) {
      argument.integer = *count;
      return;
    }
    abi::Argument* lists = add_items(argument, 2);
    set_integers(lists[0], std::get<1>(pairs).first);
    set_integers(lists[1], std::get<1>(pairs).second);
  }

  abi::Argument* add_items(abi::Argument& argument, size_t count) {
    abi::Argument* items = lists_.emplace_front(count).data();
    argument.items = items;
    argument.item_count = count;
    return items;
  }

  std::vector<abi::Argument> arguments_;
  std::forward_list<Tensor> arrays_;
  std::forward_list<std::string> words_;
  std::forward_list<std::vector<abi::Argument>> lists_;
};

}  // namespace

Tensors call_native(const Callee& callee, Values given, std::span<const Tensor> places) {
  const abi::Op& op = callee.op();
  const std::optional<DType> promoted = callee.check_dtypes(given);
  const NativeArguments arguments(op, given, promoted);
  Host host(op, places);
  {
    const BlockingScope blocking;
    op.native(arguments.data(), &host);
  }
  Tensors results = host.take_results();
  // With nothing else for them to apply to, the op's dtypes are those of its one result.
  const bool takes_list = std::ranges::count(std::span(op.parameters, op.parameter_count),
                                             abi::Type::tensors, &abi::Parameter::type);
  if (!promoted && !takes_list && !op.has_several_results)
    callee.definition().checked(results[0].dtype());
  return results;
}

}  // namespace opweave::runner
