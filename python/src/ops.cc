// One binding serves every op, from its description.
#include <nanobind/stl/complex.h>
#include <nanobind/stl/string_view.h>

#include "call.hh"
#include "descriptions/description.hh"
#include "runtime/text.hh"

namespace batchlas::python {
namespace {

using descriptions::ArgumentList;
using descriptions::Description;
using descriptions::Parameter;
using descriptions::Place;

template <class... Functions>
struct Overloaded : Functions... {
  using Functions::operator()...;
};

[[noreturn]] void refuse(const Description& op, std::string_view name, std::string_view fault) {
  throw nb::type_error(fmt::format("{}: {} {}", op.name, name, fault).c_str());
}

/// The argument of each parameter, or a null handle.
std::vector<nb::handle> by_parameter(const Description& op, const nb::args& args, const nb::kwargs& kwargs) {
  std::vector<nb::handle> given(op.operands.size() + op.options.size());
  if (args.size() > given.size()) refuse(op, "the call", "has too many arguments");
  for (std::size_t index = 0; index < args.size(); ++index) given[index] = args[index];
  for (const auto& [key, value] : kwargs) {
    const auto name = nb::cast<std::string_view>(key);
    std::size_t index = 0;
    while (index < given.size() && op.parameter(index).name != name) ++index;
    if (index == given.size()) refuse(op, name, "is no parameter");
    if (given[index].is_valid()) refuse(op, name, "is given twice");
    given[index] = value;
  }
  return given;
}

/// An array that is left out is read as None, and any other argument keeps its default.
void read(Call& call, const Description& op, const Parameter& parameter, const Place& place, nb::handle given) {
  const char* name = parameter.name.c_str();
  const nb::handle array = given.is_valid() ? given : nb::handle(Py_None);
  const auto convert = [&](auto& value) {
    if (given.is_valid() && !nb::try_cast(given, value)) refuse(op, name, "is of the wrong type, or out of range");
  };
  std::visit(
      Overloaded{
          [&](AnyMatrix* to) { *to = parameter.vector ? call.vector(name, array) : call.matrix(name, array); },
          [&](AnyCsr* to) { *to = call.sparse(name, array); },
          [&](AnyOperator* to) { *to = call.dense_or_sparse(name, array); },
          [&](AnyIlu* to) { *to = Call::factors(name, array); },
          [&](Span<int32_t>* to) { *to = parameter.vector ? call.pivots(name, array) : call.counts(name, array); },
          [&](Span<const int32_t>* to) {
            *to = parameter.vector ? call.given_pivots(name, array) : call.counts(name, array);
          },
          [&](Number* to) {
            std::complex<double> value = to->value();
            convert(value);
            *to = value;
          },
          [&](auto* to) { convert(*to); }},
      place);
}

std::size_t run(const Description& op, const nb::tuple& site, const std::vector<nb::handle>& given) {
  Call call(op.name.c_str(), site);
  const std::unique_ptr<ArgumentList> arguments = op.new_arguments();
  const std::span<const Place> places = arguments->places();
  // A sparse operand is copied to the device of the arrays, so those are read first.
  for (const bool sparse : {false, true}) {
    for (std::size_t index = 0; index < places.size(); ++index) {
      const Place& place = places[index];
      if (sparse == (std::holds_alternative<AnyCsr*>(place) || std::holds_alternative<AnyOperator*>(place)))
        read(call, op, op.parameter(index), place, given[index]);
    }
  }
  return call.run([&](Queue& queue, select::Context& /*context*/) { arguments->run(queue, {}); });
}

/// The `_Parameter` of _core.pyi.
nb::tuple to_python(const Parameter& parameter, const Place& place) {
  using Pair = std::pair<nb::object, nb::object>;
  const auto array = [](int axes) { return Pair(nb::int_(axes), nb::none()); };
  const auto [axes, initial] =
      std::visit(Overloaded{[&](AnyMatrix*) { return array(parameter.vector ? 1 : 2); },
                            [&]<class T>(Span<T>*) { return array(0); },
                            [](Number* number) { return Pair(nb::none(), nb::cast(number->value())); },
                            [&]<class T>(T* value) {
                              if constexpr (std::is_arithmetic_v<T>)
                                return Pair(nb::none(), nb::cast(*value));
                              else
                                return array(2);
                            }},
                 place);
  nb::dict letters;
  for (const auto& [word, letter] : parameter.choices) letters[nb::cast(word)] = letter;
  return nb::make_tuple(parameter.name.c_str(), axes, initial, parameter.flag_type, letters);
}

nb::dict describe_ops() {
  nb::dict ops;
  for (const Description* op : descriptions::all()) {
    if (!op->new_arguments) {
      ops[op->name.c_str()] = nb::none();
      continue;
    }
    const std::unique_ptr<ArgumentList> defaults = op->new_arguments();
    nb::list operands;
    nb::list options;
    for (std::size_t index = 0; const Place& place : defaults->places()) {
      (index < op->operands.size() ? operands : options).append(to_python(op->parameter(index), place));
      ++index;
    }
    ops[op->name.c_str()] = nb::make_tuple(operands, options);
  }
  return ops;
}

}  // namespace

void bind_ops(nb::module_& module) {
  module.def("describe_ops", &describe_ops);
  for (const Description* op : descriptions::all()) {
    if (!op->new_arguments) continue;
    module.def(op->name.c_str(), [op](const nb::tuple& site, const nb::args& args, const nb::kwargs& kwargs) {
      return run(*op, site, by_parameter(*op, args, kwargs));
    });
  }
}

}  // namespace batchlas::python
