#include "python/packs/packs.h"

#include <dlfcn.h>

#include "ops/limit.h"
#include "pack/reader.h"
#include "python/calls/casters.h"
#include "python/packs/formula_outlines.h"
#include "python/packs/runner.h"

namespace opweave::python {
namespace {

using namespace py::literals;

// In the order of abi::Type.
constexpr const char* kTypeNames[] = {"operand", "fixed",      "per_row", "tensor", "float",
                                      "int",     "bool",       "scalar",  "shape",  "dtype",
                                      "device",  "axis",       "axes",    "object", "tensors",
                                      "literal", "axis_pairs", "counts",  "seed"};

// A library is never closed, so its ops outlive its module.
const void* table_in(const std::string& path) {
  void* library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  void* function = library ? dlsym(library, "opweave_pack") : nullptr;
  if (function == nullptr) {
    PyErr_SetObject(PyExc_OSError, own(PyUnicode_DecodeFSDefault(dlerror())).ptr());
    throw py::error_already_set();
  }
  return reinterpret_cast<decltype(&opweave_pack)>(function)();
}

const abi::Table& read_library(const std::string& path) {
  const void* table = table_in(path);
  if (abi::version_of(table) != abi::kVersion) throw py::import_error("its ABI version differs");
  try {
    return abi::read_table(table);
  } catch (const abi::UnknownField& error) {
    throw py::import_error(error.what());
  }
}

py::tuple parameters_of(const abi::Op& op) {
  py::list parameters;
  for (const abi::Parameter& parameter : std::span(op.parameters, op.parameter_count)) {
    const py::handle dtype = parameter.has_dtype ? dtype_object(parameter.dtype) : Py_None;
    const char* type = kTypeNames[static_cast<int>(parameter.type)];
    parameters.append(py::make_tuple(parameter.name, type, dtype, parameter.fallback,
                                     runner::is_optional(parameter), parameter.traits.is_variadic));
  }
  return parameters;
}

py::tuple dtypes_of(const abi::Op& op) {
  py::list dtypes;
  for (int i = 0; i < kDTypeCount; ++i) {
    const auto dtype = static_cast<DType>(i);
    if (op.dtypes.contains(dtype)) dtypes.append(dtype_object(dtype));
  }
  return dtypes;
}

void describe_kernel(const Kernel& kernel, py::dict& description) {
  py::tuple per_row(kernel.output_count);
  for (size_t i = 0; i < per_row.size(); ++i) per_row[i] = kernel.outputs[i].per_row;
  description["form"] = kernel.map ? "map" : kernel.rows ? "rows" : "indexed";
  description["per_row"] = per_row;
  description["is_sequence"] = kernel.sequence != nullptr;
}

// The fields of each op's Operation. `body_for` takes an op's name.
py::list open_library(const std::string& path, const std::string& sources, py::function body_for) {
  const abi::Table& table = read_library(path);
  py::list descriptions;
  for (const abi::Op& op : std::span(table.ops, table.op_count)) {
    py::dict description(
        "name"_a = op.name, "form"_a = op.form == abi::Form::native ? "native" : "composed",
        "parameters"_a = parameters_of(op), "positional_only_count"_a = op.positional_only_count,
        "positional_count"_a = op.positional_count, "dtypes"_a = dtypes_of(op),
        "output_count"_a = op.output_count, "takes_initial"_a = op.takes_initial,
        "returns_list"_a = op.returns_list, "has_limits"_a = op.has_limits,
        "keeps_dtypes"_a = op.keeps_dtypes,
        "run"_a = make_runner(op, *table.cuda_layout, sources, body_for(op.name)));
    if (op.form == abi::Form::formula) describe_kernel(*op.kernels[0], description);
    descriptions.append(description);
  }
  return descriptions;
}

py::object promoted(const py::tuple& objects) {
  std::vector<py::detail::make_caster<Operand>> casters(objects.size());
  std::vector<const Operand*> operands;
  for (size_t i = 0; i < objects.size(); ++i) {
    if (!casters[i].load(objects[i], false)) {
      fail(Error::Kind::type, "expected ", kExpected<Operand>, ", not ", type_name(objects[i]));
    }
    operands.push_back(casters[i]);
  }
  return py::reinterpret_borrow<py::object>(dtype_object(promoted_dtype(operands)));
}

// The numbers that these become in an op with `promote: first`, or None if they promote as usual.
py::object nearest_limits(const py::tuple& numbers) {
  std::vector<Operand> operands;
  for (py::handle object : numbers) {
    Scalar number;
    if (!read_number(object, number)) {
      fail(Error::Kind::type, "expected ", kExpected<Operand>, ", not ", type_name(object));
    }
    operands.emplace_back(number);
  }
  const std::optional<DType> dtype = limit_dtype(operands);
  if (!dtype) return py::none();
  py::list nearest;
  for (const Operand& operand : operands)
    nearest.append(to_python((*Limit(operand, dtype))->number()));
  return nearest;
}

}  // namespace

void bind_packs(py::module_& module) {
  module.attr("_ABI_VERSION") = abi::kVersion;
  module.def("_library_version",
             [](const std::string& path) { return abi::version_of(table_in(path)); });
  module.def("_open_library", open_library);
  module.def("_result_type", promoted);
  module.def("_nearest_limits", nearest_limits);
  module.def("_formula_outlines", outline_formula);
  module.def("_row_rule", row_rule);
}

}  // namespace opweave::python
