#include "c/writer/functions.hh"

#include <algorithm>

#include "descriptions/description.hh"
#include "runtime/text.hh"

namespace batchlas::c {
namespace {

using descriptions::Description;
using descriptions::Parameter;
using descriptions::Place;

/// One word of a description's `c`, which is `name[shape]^flag:mark` with all but the name optional.
struct Word {
  std::string name;
  std::string shape;
  std::string flag;
  std::string mark;

  explicit Word(std::string_view text) {
    const std::size_t close = text.find(']');
    const std::size_t tail = close == std::string_view::npos ? 0 : close;
    const auto cut = [&](std::size_t at) {
      if (at == std::string_view::npos) return std::string();
      const std::string_view piece = text.substr(at + 1);
      text = text.substr(0, at);
      return std::string(piece);
    };
    mark = cut(text.find(':', tail));
    flag = cut(text.find('^', tail));
    cut(close);
    shape = cut(text.find('['));
    name = text;
  }
};

enum class Variant : uint8_t { Strided, Listed, Sparse };

/// Collects the arguments of an op's function, and the statements that hand them to a `Call`.
class Signature {
 public:
  Signature(const Description& op, Variant variant) : op_(op), variant_(variant) {
    for (const std::string_view word : runtime::words(op.c)) add(Word(word));
    for (const Parameter& operand : op.operands) {
      if (std::ranges::count(arguments_, operand.name, &Argument::name) == 0)
        throw std::logic_error(fmt::format("the `c` in the description of {} lacks {}", op.name, operand.name));
    }
  }

  bool has_sparse_form() const { return has_operator_; }
  /// A handle cannot be cut into chunks, and an iteration's own work outweighs its users' gathering.
  bool has_listed_form() const { return !has_handle_ && !has_operator_; }

  Function function(std::size_t index) const {
    const char* const suffix = variant_ == Variant::Listed ? "_pointers" : (variant_ == Variant::Sparse ? "_csr" : "");
    Function made{.name = op_.name + suffix, .remarks = {}, .arguments = {{"queue", Type::Queue}}, .call = {}};
    if (variant_ == Variant::Strided) made.remarks = {fmt::format("{}.", op_.summary.does)};
    if (variant_ == Variant::Strided) made.remarks.insert(made.remarks.end(), remarks_.begin(), remarks_.end());
    std::string names;
    std::string parameters;
    for (const Argument& argument : arguments_) {
      made.arguments.push_back(argument);
      names += ", " + argument.name;
      parameters += fmt::format(", {} {}", erased_type(argument), argument.name);
    }
    made.arguments.push_back({"batch", Type::Int64});
    made.call =
        fmt::format("run({}, queue, $, batch, {}, read_{}{})", index, variant_ == Variant::Listed, made.name, names);
    made.reader = fmt::format("static void read_{}(Call& call{}) {{\n{}{}}}\n", made.name, parameters, first_, rest_);
    return made;
  }

 private:
  static const char* erased_type(const Argument& argument) {
    if (argument.form != Form::Value) return argument.type == Type::Int32 ? "const int32_t*" : "const void*";
    constexpr std::array names{"Number",       "Number",      "", "", "int64_t", "bool", "double", "char", "",
                               "batchlas_csr", "batchlas_ilu"};
    return names.at(static_cast<std::size_t>(argument.type));
  }

  void add(const Word& word) {
    const std::span<const Place> places = defaults_->places();
    std::size_t place = 0;
    while (place < places.size() && op_.parameter(place).name != word.name) ++place;
    if (place == places.size()) {
      arguments_.push_back({word.name, Type::Int64});
      first_ += fmt::format("  call.size(\"{0}\", {0});\n", word.name);
      return;
    }
    std::visit([&](auto* kind) { add(word, place, kind); }, places[place]);
  }

  void add_value(const Word& word, std::size_t place, Type type, const char* method = "value") {
    arguments_.push_back({word.name, type});
    rest_ += fmt::format("  call.{}({}, {});\n", method, place, word.name);
  }

  void add(const Word& word, std::size_t place, bool* /*kind*/) { add_value(word, place, Type::Bool); }
  void add(const Word& word, std::size_t place, int64_t* /*kind*/) { add_value(word, place, Type::Int64); }
  void add(const Word& word, std::size_t place, double* /*kind*/) { add_value(word, place, Type::Double); }
  void add(const Word& word, std::size_t place, Number* /*kind*/) {
    add_value(word, place, word.mark == "real" ? Type::Real : Type::Scalar);
  }

  void add(const Word& word, std::size_t place, char* /*kind*/) {
    arguments_.push_back({word.name, Type::Letter});
    first_ += fmt::format("  {0} = call.flag({1}, {0});\n", word.name, place);
    std::vector<std::string> choices;
    for (const auto& [name, letter] : op_.parameter(place).choices)
      choices.push_back(fmt::format("'{}' {}", letter, name));
    remarks_.push_back(fmt::format("{}: {}", word.name, runtime::join(choices, ", ")));
  }

  void add(const Word& word, std::size_t place, AnyCsr* /*kind*/) {
    has_handle_ = true;
    add_value(word, place, Type::Csr, "sparse");
  }
  void add(const Word& word, std::size_t place, AnyIlu* /*kind*/) {
    has_handle_ = true;
    add_value(word, place, Type::Ilu, "factors");
  }
  void add(const Word& word, std::size_t place, AnyOperator* /*kind*/) {
    has_operator_ = true;
    variant_ == Variant::Sparse ? add_value(word, place, Type::Csr, "sparse")
                                : add(word, place, static_cast<AnyMatrix*>(nullptr));
  }

  template <class T>
  void add(const Word& word, std::size_t place, Span<T>* /*kind*/) {
    const std::string length = word.shape.empty() ? "1" : word.shape;
    arguments_.push_back({word.name, Type::Int32, std::is_const_v<T> ? Form::Input : Form::Output, is_optional(place)});
    rest_ += fmt::format("  call.integers({}, {}, {});\n", place, word.name, length);
    remarks_.push_back(fmt::format("{}[{}] for each item, with no gaps{}", word.name, length, null_remark(place)));
  }

  void add(const Word& word, std::size_t place, AnyMatrix* /*kind*/) {
    const Parameter& parameter = op_.parameter(place);
    const bool listed = variant_ == Variant::Listed && !word.shape.empty();
    const Form form = listed ? (parameter.input ? Form::ListedInput : Form::ListedOutput)
                             : (parameter.input ? Form::Input : Form::Output);
    const Type type = word.mark == "complex" ? Type::Complex : (parameter.real ? Type::Real : Type::Scalar);
    arguments_.push_back({word.name, type, form, is_optional(place)});
    if (word.shape.empty()) {
      rest_ += fmt::format("  call.numbers({}, {});\n", place, word.name);
      remarks_.push_back(fmt::format("{}[1] for each item, with no gaps{}", word.name, null_remark(place)));
      return;
    }
    const auto step = [&](bool present, const char* prefix, const char* otherwise) -> std::string {
      return present ? arguments_.emplace_back(Argument{prefix + word.name, Type::Int64}).name : otherwise;
    };
    const std::string within = parameter.vector ? step(word.mark == "inc", "inc", "1") : step(true, "ld", "");
    const std::string stride = step(!listed, "stride_", "0");
    std::string shape = parameter.vector ? word.shape : fmt::format("Shape{{{}}}", word.shape);
    if (!word.flag.empty()) shape += fmt::format(".transposed_unless({} == 'N')", word.flag);
    rest_ += fmt::format("  call.{}({}, {}, {}, {}, {});\n", parameter.vector ? "vector" : "matrix", place, word.name,
                         shape, within, stride);
    if (type == Type::Complex) rest_ += fmt::format("  call.make_complex({});\n", place);
    remarks_.push_back(fmt::format("{}[{}]{}{}", word.name, word.shape,
                                   word.flag.empty() ? "" : fmt::format(", or transposed unless {} is 'N'", word.flag),
                                   null_remark(place)));
  }

  bool is_optional(std::size_t place) const { return place >= op_.operands.size() || op_.parameter(place).optional; }
  const char* null_remark(std::size_t place) const { return is_optional(place) ? "; null if it is not wanted" : ""; }

  const Description& op_;
  Variant variant_;
  std::unique_ptr<descriptions::ArgumentList> defaults_ = op_.new_arguments();
  std::vector<Argument> arguments_;
  std::vector<std::string> remarks_;
  std::string first_;  ///< For the sizes and the flags, which the shapes depend on.
  std::string rest_;
  bool has_handle_ = false;
  bool has_operator_ = false;
};

/// A function of c/call.hh that takes the queue, the type and then the other arguments.
Function by_hand(const char* name, const char* callee, std::vector<std::string> remarks, std::vector<Argument> others) {
  std::string call = fmt::format("{}(queue, $", callee);
  for (const Argument& argument : others) call += ", " + argument.name;
  others.insert(others.begin(), {"queue", Type::Queue});
  return {name, std::move(remarks), std::move(others), call + ")"};
}

std::vector<Function> sparse_functions() {
  return {by_hand("csr_create", "create_csr",
                  {"Checks the structure of m x n sparse items, waits, and makes a handle to the arrays.",
                   "values[capacity], row_offsets[m+1] and column_indices[capacity] count from 0 in each item",
                   "A stride of 0 shares an array. The values may change later, but the structure may not."},
                  {{"m", Type::Int64},
                   {"n", Type::Int64},
                   {"capacity", Type::Int64},
                   {"values", Type::Scalar, Form::Input},
                   {"stride_values", Type::Int64},
                   {"row_offsets", Type::Int32, Form::Input},
                   {"stride_row_offsets", Type::Int64},
                   {"column_indices", Type::Int32, Form::Input},
                   {"stride_column_indices", Type::Int64},
                   {"batch", Type::Int64},
                   {"a", Type::Csr, Form::Result}}),
          by_hand("iluk_factorize", "factorize", {"Incomplete LU factorisation. It allocates, and waits."},
                  {{"a", Type::Csr},
                   {"levels", Type::Int64},
                   {"drop_tolerance", Type::Double},
                   {"fill_factor", Type::Double},
                   {"repairs", Type::Int32, Form::Output, true},
                   {"info", Type::Int32, Form::Output, true},
                   {"factors", Type::Ilu, Form::Result}})};
}

}  // namespace

std::string Function::letters() const {
  const auto may_be_complex = [](const Argument& each) { return each.type == Type::Scalar || each.type == Type::Csr; };
  return std::ranges::any_of(arguments, may_be_complex) ? "sdcz" : "sd";
}

std::vector<Function> functions() {
  std::vector<Function> all = sparse_functions();
  for (std::size_t index = 0; index < descriptions::all().size(); ++index) {
    const Description& op = *descriptions::all()[index];
    if (!op.new_arguments) continue;
    const Signature strided(op, Variant::Strided);
    all.push_back(strided.function(index));
    if (strided.has_listed_form()) all.push_back(Signature(op, Variant::Listed).function(index));
    if (strided.has_sparse_form()) all.push_back(Signature(op, Variant::Sparse).function(index));
  }
  return all;
}

}  // namespace batchlas::c
