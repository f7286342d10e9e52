// What an op's .cc file ends with: one object that implements the op's entry points and registers its description.
#pragma once

#include "batchlas/entry_point.hh"
#include "batchlas/views.hh"
#include "descriptions/description.hh"
#include "descriptions/reflection.hh"
#include "select/op.hh"

namespace batchlas::descriptions {

/// The scalar type to instantiate an op's typed function with. It tells real operands from the others.
using Complex = std::complex<float>;

/// What the compiler cannot find in the op's header.
template <std::size_t Operands>
struct Definition {
  Summary summary;
  Parameter operands[Operands];      ///< Their names, with `input` on those never written and `vectors` on pivots.
  std::vector<Parameter> options{};  ///< Only the arrays that need a mark.
  /// The arguments of its C function between the queue and the batch. An array has its shape, as in `a[m,n]`, `a[n]` if
  /// it is square, or `a[m,k]^trans` if that flag transposes it, unless it is one number for each item. A word that
  /// names no parameter is a size. `:real` marks a real scalar, and `:inc` a vector that has an increment.
  std::string_view c{};
};

template <class Field>
Parameter option(std::string_view name) {
  Parameter parameter(name);
  if constexpr (std::is_enum_v<Field>) {
    [&]<char... Letter>(std::integer_sequence<char, Letter...>) {
      static constexpr std::string_view spellings[] = {spelling_of<static_cast<Field>('A' + Letter)>()...};
      set_choices(parameter, spellings);
    }(std::make_integer_sequence<char, 26>());
  }
  return parameter;
}

template <class Options>
std::vector<Parameter> options_of() {
  return []<std::size_t... Index>(std::index_sequence<Index...>) {
    return std::vector<Parameter>{option<FieldType<Options, Index>>(field_name<Options, Index>)...};
  }(std::make_index_sequence<field_count<Options>()>());
}

/// Marks an operand as a vector or as real if the typed function, whose parameter is `Typed`, takes nothing else.
template <class Typed>
Parameter operand(Parameter named) {
  constexpr bool real_matrix = std::is_convertible_v<MatrixView<float>, Typed>;
  constexpr bool real_vector = std::is_convertible_v<VectorView<float>, Typed>;
  constexpr bool complex_matrix = std::is_convertible_v<MatrixView<Complex>, Typed>;
  constexpr bool complex_vector = std::is_convertible_v<VectorView<Complex>, Typed>;
  named.vector |= (real_vector || complex_vector) && !real_matrix && !complex_matrix;
  named.real = (real_matrix || real_vector) && !complex_matrix && !complex_vector;
  return named;
}

template <class T>
Place place_of(T& argument) {
  if constexpr (std::is_enum_v<T>) {
    static_assert(std::is_same_v<std::underlying_type_t<T>, char>, "the values of a flag are letters");
    return reinterpret_cast<char*>(&argument);
  } else {
    static_assert(std::is_constructible_v<Place, T*>, "other languages have no form of this parameter's type");
    return &argument;
  }
}

template <class Options, class... Operands>
class ArgumentsOf final : public ArgumentList {
 public:
  explicit ArgumentsOf(const erased::Implementation<Options, Operands...>& op) : op_(op) {}

  std::span<const Place> places() override { return places_; }
  Event run(Queue& queue, Workspace workspace) const override {
    return std::apply([&](const auto&... each) { return op_.run(queue, each..., options_, workspace); }, operands_);
  }
  std::size_t buffer_size(Queue& queue) const override {
    return std::apply([&](const auto&... each) { return op_.buffer_size(queue, each..., options_); }, operands_);
  }

 private:
  const erased::Implementation<Options, Operands...>& op_;
  std::tuple<Operands...> operands_;
  Options options_;
  std::array<Place, sizeof...(Operands) + field_count<Options>()> places_ = std::apply(
      [](auto&... each) { return std::array{place_of(each)...}; },
      std::tuple_cat(std::apply([](auto&... each) { return std::tie(each...); }, operands_), fields_of(options_)));
};

/// It has no destructor to run, as other threads may be in a call while the process exits.
template <class Call, class Check, class Options, class... Operands>
class Described final : public erased::Implementation<Options, Operands...> {
 public:
  /// The first two arguments are the header's declarations, which give their types alone. `check(arguments,
  /// operands..., options)` returns the `Call` that `op` runs.
  template <class... Typed>
  Described(const erased::EntryPoint<Options, Operands...>& /*erased*/, Event (* /*typed*/)(Queue&, Typed...),
            const select::Op<Call>& op, Check* check, const Definition<sizeof...(Operands)>& definition)
      : op_(op), check_(check) {
    auto operands = [&]<std::size_t... Index>(std::index_sequence<Index...>) {
      return std::vector{operand<std::tuple_element_t<Index, std::tuple<Typed...>>>(definition.operands[Index])...};
    }(std::index_sequence_for<Operands...>());
    add({.name = op.name(),
         .summary = definition.summary,
         .operands = std::move(operands),
         .options = options_of<Options>(),
         .c = definition.c,
         .new_arguments = [this] { return std::make_unique<ArgumentsOf<Options, Operands...>>(*this); }},
        definition.options);
  }

  Event run(Queue& queue, const Operands&... operands, const Options& options, Workspace workspace) const override {
    return select::submit(op_, queue, workspace, check_, operands..., options);
  }
  std::size_t buffer_size(Queue& queue, const Operands&... operands, const Options& options) const override {
    return select::buffer_size(op_, queue, check_, operands..., options);
  }

 private:
  const select::Op<Call>& op_;
  Check* check_;
};

}  // namespace batchlas::descriptions
